// A drawing as SVG for the page, and as PDF for a paper.

const FONT = "svmbench figures";
const fontFile = atob(data.font.file);
document.fonts.add(new FontFace(FONT, bytesOf(fontFile)));

const brief = (value) => Math.round(value * 100) / 100;

function toSvg({ marks, height }, description) {
  function node(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) if (value) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }
  function text({ text: words, x, y, size, fill, anchor, upright }) {
    const transform = `translate(${brief(x)} ${brief(y)})${upright ? " rotate(-90)" : ""}`;
    const aligned = ["start", "middle", "end"][2 * anchor];
    return node("text", { transform, fill, "font-size": size, "text-anchor": aligned }, words);
  }
  function path({ rings, fill, stroke, width, dashes, opacity, hint }) {
    const d = rings.map((ring) => `M${ring.map((point) => point.map(brief)).join(" ")}${fill ? "Z" : ""}`);
    const pen = { stroke, "stroke-width": width, "stroke-dasharray": dashes?.join(" ") };
    const title = hint ? [node("title", {}, hint)] : [];
    return node("path", { d: d.join(""), fill: fill ?? "none", opacity, ...pen }, ...title);
  }
  const size = { width: `${WIDTH}pt`, height: `${height}pt`, viewBox: `0 0 ${WIDTH} ${height}` };
  const look = { "font-family": `"${FONT}", "DejaVu Sans", Verdana, sans-serif`, "stroke-linejoin": "round" };
  const children = marks.map((mark) => ("text" in mark ? text(mark) : path(mark)));
  return node("svg", { role: "img", "aria-label": description, ...size, ...look }, ...children);
}

function pdfOperators(mark, height) {
  const colour = (hex) => [1, 3, 5].map((i) => (parseInt(hex.slice(i, i + 2), 16) / 255).toFixed(3)).join(" ");
  const point = ([x, y]) => `${brief(x)} ${brief(height - y)}`;
  const fill = mark.fill ? `${colour(mark.fill)} rg` : "";
  if ("text" in mark) {
    const shift = mark.anchor * textWidth(mark.text, mark.size);
    const matrix = mark.upright ? `0 1 -1 0 ${point([mark.x, mark.y + shift])}` : `1 0 0 1 ${point([mark.x - shift, mark.y])}`;
    const glyphs = [...mark.text].map((letter) => hex4(data.font.glyphs[letter]?.[0] ?? 0)).join("");
    return `BT ${fill} /F ${mark.size} Tf ${matrix} Tm <${glyphs}> Tj ET`;
  }
  const pen = mark.stroke ? `${colour(mark.stroke)} RG ${mark.width} w [${(mark.dashes ?? []).join(" ")}] 0 d` : "";
  const rings = mark.rings.map((ring) => ring.map((each, i) => `${point(each)} ${i ? "l" : "m"}`).join(" "));
  const paint = mark.fill ? (mark.stroke ? "B" : "f") : "S";
  const opacity = mark.opacity ? `/A${mark.opacity} gs` : "";
  return `q 1 j ${opacity} ${fill} ${pen} ${rings.map((ring) => (fill ? `${ring} h` : ring)).join("\n")} ${paint} Q`;
}

const hex4 = (value) => value.toString(16).padStart(4, "0");

// One page with the font embedded as TrueType, as publishers ask. A character here is a byte.
function toPdf({ marks, height }) {
  const stream = (bytes, more = "") => `<< /Length ${bytes.length} ${more} >>\nstream\n${bytes}\nendstream`;
  const glyphs = Object.entries(data.font.glyphs);
  const widths = glyphs.map(([, [glyph, width]]) => `${glyph} [${width}]`).join(" ");
  const letters = glyphs.map(([letter, [glyph]]) => {
    const units = range(letter.length).map((i) => hex4(letter.charCodeAt(i)));
    return `1 beginbfchar <${hex4(glyph)}> <${units.join("")}> endbfchar`;
  });
  const opacities = [...new Set(marks.map((mark) => mark.opacity).filter(Boolean))];
  const states = opacities.map((opacity) => `/A${opacity} << /ca ${opacity} >>`).join(" ");
  const name = "/SVMBEN+DejaVuSans";
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
    `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 ${WIDTH} ${height}] /Contents 4 0 R
     /Resources << /Font << /F 5 0 R >> /ExtGState << ${states} >> >> >>`,
    stream(marks.map((mark) => pdfOperators(mark, height)).join("\n")),
    `<< /Type /Font /Subtype /Type0 /BaseFont ${name} /Encoding /Identity-H /DescendantFonts [6 0 R] /ToUnicode 9 0 R >>`,
    `<< /Type /Font /Subtype /CIDFontType2 /BaseFont ${name} /CIDToGIDMap /Identity /W [${widths}]
     /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> /FontDescriptor 7 0 R >>`,
    `<< /Type /FontDescriptor /FontName ${name} /Flags 4 /FontBBox [-1021 -463 1794 1233] /ItalicAngle 0
     /Ascent 928 /Descent -236 /CapHeight 729 /StemV 80 /FontFile2 8 0 R >>`,
    stream(fontFile, `/Length1 ${fontFile.length}`),
    stream(`/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Letters def /CMapType 2 def
     1 begincodespacerange <0000> <ffff> endcodespacerange\n${letters.join("\n")}
     endcmap CMapName currentdict /CMap defineresource pop end end`),
  ];
  let file = "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n";
  let index = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  objects.forEach((object, i) => {
    index += `${`${file.length}`.padStart(10, "0")} 00000 n \n`;
    file += `${i + 1} 0 obj\n${object}\nendobj\n`;
  });
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`;
  return bytesOf(file + index + trailer);
}
