#pragma once

#include <string_view>

namespace tercel {

inline constexpr std::string_view report_style = R"css(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2230; --faint: #626c7d; --rule: #e2e5eb;
  --right: 47 111 222; --wrong: 226 88 52; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e5e9f0; --faint: #97a1b3; --rule: #2d3442; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 36px 24px 64px; max-width: 1180px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; }
h1 { margin: 0 0 8px; font-size: 28px; letter-spacing: -.02em; overflow-wrap: anywhere; }
h2 { margin: 36px 0 12px; font-size: 19px; }
p { margin: 8px 0 16px; max-width: 90ch; color: var(--faint); overflow-wrap: anywhere; }
figure, .highlights > div, .sheet { margin: 0; background: var(--card); border: 1px solid var(--rule);
  border-radius: 10px; }

.highlights, .plots, .gallery { display: grid; gap: 14px; margin: 14px 0; }
.highlights { grid-template-columns: repeat(auto-fill, minmax(180px, 1fr)); }
.highlights > div { padding: 12px 16px; color: var(--faint); font-size: 13px; overflow-wrap: anywhere; }
.highlights b { display: block; color: var(--ink); font-size: 26px; line-height: 1.3; }

.sheet { margin: 14px 0; padding: 4px 8px; width: fit-content; max-width: 100%; overflow-x: auto; }
table { font-variant-numeric: tabular-nums; }
.data { border-collapse: collapse; font-size: 14px; }
.data th, .data td { padding: 6px 14px; text-align: left; }
.data th { color: var(--faint); font-weight: 500; }
.data tr + tr { border-top: 1px solid var(--rule); }
.data .number { text-align: right; }

.plots { grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); }
.plots figure { display: flex; flex-direction: column; padding: 14px 16px; overflow-x: auto; }
.plots figcaption { margin-bottom: 8px; font-weight: 600; }
svg { width: 100%; }
svg text { fill: var(--faint); font-size: 12px; text-anchor: middle; }
svg text.y { text-anchor: end; }
.grid { stroke: var(--rule); }
.diagonal { stroke: var(--faint); stroke-dasharray: 5 4; }
.line, .dots { fill: none; stroke: currentColor; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
.dots { stroke-width: 7; }
.cloud { stroke-width: 5; stroke-opacity: .35; }
.s0 { color: #3b7ceb; } .s1 { color: #ee7f2d; } .s2 { color: #22a37a; }
.s3 { color: #c65bb4; } .s4 { color: #c4a012; } .s5 { color: #8490a3; }
.legend { display: flex; flex-wrap: wrap; justify-content: center; gap: 2px 18px; margin-top: 6px;
  color: var(--faint); font-size: 13px; }
.legend i { display: inline-block; width: 16px; margin: 0 6px 3px 0; border-top: 3px solid; border-radius: 2px; }

.matrix { margin: auto; border-spacing: 2px; font-size: 14px; }
.matrix th { padding: 0 6px; color: var(--faint); font-weight: 500; }
.matrix th span { display: inline-block; max-inline-size: 8em; overflow: hidden; text-overflow: ellipsis;
  white-space: nowrap; vertical-align: middle; }
.matrix th:first-child { text-align: right; }
.matrix td[class] { width: 84px; height: 64px; border-radius: 4px; text-align: center; }
.matrix .right { background: rgb(var(--right) / calc(.1 + .6 * var(--share))); }
.matrix .wrong { background: rgb(var(--wrong) / calc(.14 + .6 * var(--share))); }
.matrix .none { background: var(--page); color: var(--faint); opacity: .7; }
.matrix:not(.many) tr:first-child span { width: 84px; }
.many { font-size: 12px; }
.many tr:first-child th { padding: 4px 0; vertical-align: bottom; }
.many tr:first-child span { writing-mode: vertical-rl; rotate: 180deg; }
.many td[class] { width: 36px; height: 26px; }
.dense { border-spacing: 1px; font-size: 10px; line-height: 1.2; }
.dense td[class] { width: 14px; height: 14px; border-radius: 2px; }

.swatches { display: flex; flex-wrap: wrap; gap: 6px 22px; margin: 14px 0; font-size: 14px; }
.swatches i { display: inline-block; width: 14px; height: 14px; margin: 0 6px -2px 0; border-radius: 3px; }

.gallery { grid-template-columns: repeat(auto-fill, minmax(180px, 1fr)); }
.gallery figure { overflow: hidden; }
.gallery img { display: block; width: 100%; }
.gallery figcaption { padding: 8px 10px; font-size: 12px; white-space: pre-line; overflow-wrap: anywhere; }
)css";

}  // namespace tercel
