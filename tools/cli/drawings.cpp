#include "tools/cli/drawings.h"

#include <set>

#include "core/base/error.h"
#include "data/image/codec.h"
#include "data/image/draw.h"
#include "data/image/listing.h"
#include "data/image/mask_codec.h"
#include "deploy/predict/decode.h"
#include "tools/cli/inputs.h"

namespace tercel::cli {

std::vector<InputImage> list_inputs(const std::vector<std::string>& inputs) {
  std::vector<InputImage> images;
  std::set<std::string> names;
  for (const std::string& input : inputs) {
    const bool named = !fs::is_directory(input);
    std::vector<fs::path> files{input};
    if (!named) files = list_images_under(input);
    for (const fs::path& file : files) {
      const std::string plain = (named ? file.filename() : file.lexically_relative(input)).replace_extension();
      std::string name = plain;
      for (int copy = 2; !names.insert(name).second; ++copy) name = fmt::format("{}-{}", plain, copy);
      images.push_back({file, name, named});
    }
  }
  return images;
}

bool Drawings::has_picture_ending(const fs::path& path) {
  return path.extension() == ".png" || path.extension() == ".jpg";
}

bool Drawings::takes(const fs::path& out) {
  return !out.empty() && (has_picture_ending(out) || !out.has_extension() || fs::is_directory(out));
}

Drawings::Drawings(fs::path out, size_t images, bool force) : out_(std::move(out)) {
  if (is_folder()) {
    if (!force) expect_empty_folder(out_);
    return;
  }
  if (images > 1)
    throw InputError("--out {}: holds one picture, and there are {}; name a folder", out_.string(), images);
  check_output(out_, {".png", ".jpg"}, force);
}

fs::path Drawings::place(const InputImage& input, const char* subfolder, const std::string& ending) const {
  return is_folder() ? out_ / subfolder / (input.name.string() + ending) : out_;
}

void Drawings::write(const InputImage& input, const char* subfolder, const ImageView& picture) const {
  const fs::path file = place(input, subfolder, picture.channels() == 1 ? ".png" : ".jpg");
  write_file(file, file.extension() == ".png" ? encode_png(picture) : encode_jpeg(picture), Flush::no);
}

void Drawings::write_outputs(const InputImage& input, const Predictor& predictor,
                             std::span<const OutputMap> outputs) const {
  Image picture = in_colour(read_image(input.file));
  const Preprocessing& settings = predictor.preprocessing();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Head::Type type = predictor.heads()[i].type;
    if (type == Head::Type::pose) {
      const Pose pose = pose_in_frame(predictor.heads()[i], outputs[i], settings, picture.width(), picture.height());
      if (pose.found()) draw_pose(picture, pose, prediction_colour);
    } else if (type == Head::Type::segmentation) {
      const Image mask = mask_of_frame(outputs[i], settings, picture.width(), picture.height());
      draw_mask(picture, mask);
      if (!is_folder()) continue;
      write_file(place(input, "masks", ".png"), encode_mask(mask), Flush::no);
      write_file(place(input, "images", input.file.extension()), read_file(input.file), Flush::no);
    }
  }
  write(input, "drawn", picture);
}

void Drawings::write_classes(const std::vector<Head>& heads) const {
  const auto head = std::ranges::find(heads, Head::Type::segmentation, &Head::type);
  if (head == heads.end() || !is_folder()) return;
  std::string text;
  for (size_t k = 0; k < head->classes.size(); ++k) text += fmt::format("{} {}\n", k, head->classes[k]);
  write_file(out_ / "classes.txt", text);
}

}  // namespace tercel::cli
