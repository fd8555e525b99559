#include "data/csv/csv_table.h"
#include "data/csv/csv_writer.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

class Csv : public testing::Test {
 protected:
  CsvTable read(const std::string& text) {
    put_file(folder_ / "t.csv", text);
    std::optional<CsvTable> table = CsvTable::read(folder_ / "t.csv", {.key_columns = {"image"}});
    if (!table) throw InputError("no table");
    return *table;
  }

  std::vector<double> angles(const std::string& text) {
    const CsvTable table = read(text);
    std::vector<double> values;
    for (const CsvRow& row : table.rows()) values.push_back(table.number(row, table.find_column("angle").value_or(0)));
    return values;
  }

  auto reading(const std::string& text) {
    return [this, text] { angles(text); };
  }

 private:
  TempFolder folder_;
};

TEST_F(Csv, ReadsEveryDialectAlike) {
  for (const char* text : {
           "image,angle\na.jpg,-0.5\n\"b,1.jpg\",1.25\n",
           "\ufeffimage,angle\r\na.jpg,-0.5\r\n\"b,1.jpg\",1.25",
           "image,angle\ra.jpg,-0.5\r\"b,1.jpg\",1.25\r",
           "sep=;\nImage;ANGLE\na.jpg;-0,5\nb,1.jpg;1,250\n",
           "image\tangle\na.jpg\t\u22120.5\nb,1.jpg\t+1.25\n",
           "Flight 3, morning\n\n image , angle ,,\n\n a.jpg\u00a0, -5E-01 ,,\n,,,\n  \n \"b,1.jpg\" ,1.25,,\n\n",
           "\"image\";\"angle\"\n\"a.jpg\";\"-0.5\"\n\"b,1.jpg\";\"1.25\"\n",
           "image,angle\na.jpg,\"-0,5\"\nimage,angle\n\"b,1.jpg\",\"1,25\"\n",
           "image, angle\na.jpg, -0,5\nb,1.jpg, 1,25\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(angles(text), ElementsAre(-0.5, 1.25));
    const CsvTable table = read(text);
    EXPECT_EQ(table.rows().at(0).cells[0], "a.jpg");
    EXPECT_EQ(table.rows().at(1).cells[0], "b,1.jpg");
  }
}

TEST_F(Csv, RefusesWithTheLineAndTheCause) {
  EXPECT_THAT(reading("image,angle\na.jpg,0,5\n"), RefusedWith("t.csv:2", "expected 2 cells, found 3"));
  EXPECT_THAT(reading("image;angle\r\n\r\na.jpg;1\r\nb.jpg"), RefusedWith("t.csv:4", "found 1"));
  EXPECT_THAT(reading("image,angle\n\"a\nb.jpg\",1\nc.jpg,2deg\n"), RefusedWith("t.csv:4: angle: '2deg' is not"));
  EXPECT_THAT(reading("image,angle\n\"a.jpg,1\nb.jpg,2\n"), RefusedWith("t.csv:2", "quotation mark"));
  EXPECT_THAT(reading("image,angle,Angle\na.jpg,1,2\n"), RefusedWith("t.csv:1", "two columns"));
  EXPECT_THAT(reading("\xff\xfei\0m\0"s), RefusedWith("t.csv:1", "UTF-8"));
  for (const std::string cell : {"nan", "-inf", "1e999", "1.234,5", "0x10", "+-1"}) {
    EXPECT_THAT(reading("image;angle\na.jpg;" + cell), RefusedWith("t.csv:2", "not a finite number"));
  }
}

TEST_F(Csv, DoesNotGuessBetweenAFractionAndThousands) {
  EXPECT_THAT(reading("image,angle\na.jpg,\"1,234\"\n"), RefusedWith("t.csv:2", "thousands"));
  EXPECT_THAT(reading("image;angle\na.jpg;0,5\nb.jpg;1.234\n"), RefusedWith("t.csv:3", "thousands"));
  EXPECT_THAT(angles("image,angle\na.jpg,1.234\n"), ElementsAre(1.234));
}

TEST_F(Csv, WrittenTextStaysTextAndReadsBack) {
  EXPECT_EQ(csv_line({"=1+1", "-0.5", "a,b", "5\" wide", csv_number(NAN), csv_number(0.1F)}),
            "'=1+1,-0.5,\"a,b\",\"5\"\" wide\",,0.1\n");
  const std::vector<std::string> cells = {"@SUM(A1)", "'=quoted", "-left", "two\nlines", "a;b", "'tis"};
  EXPECT_EQ(read("image,b,c,d,e,f\n" + csv_line(cells)).rows().at(0).cells, cells);
}

}  // namespace
}  // namespace tercel
