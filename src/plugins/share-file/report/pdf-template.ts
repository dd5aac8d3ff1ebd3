/** Typst's program for every report. The report reaches it as JSON, so no text is ever read as Typst's own markup. */
export const TEMPLATE = String.raw`
#let report = json("report.json")
#let (look, families) = report
#let colors = look.colors.pairs().map(((name, hex)) => (name, rgb(hex))).to-dict()
#let indent = look.indent * 1pt
#let get(from, key) = from.at(key, default: none)
#let has(from, key) = get(from, key) not in (none, false)

#set document(title: report.title)
#set text(font: families, size: look.fontSize * 1pt, lang: report.at("language", default: "und"), hyphenate: false)
// A ligature would keep a search from finding its word in some viewers.
#set text(ligatures: false)
#set par(leading: 0.72em, spacing: 1.15em)
#set page(
  width: report.page.width * 1pt, height: report.page.height * 1pt, margin: report.page.margin * 1pt,
  footer: context align(center, text(8.5pt, colors.quiet, counter(page).display("1 / 1", both: true))),
)
#show heading: set block(above: 1.5em, below: 0.8em)
#show raw: set text(font: ("DejaVu Sans Mono", ..families), size: 1.1em)

// The emoji font has no colours, and these marks mean little without theirs.
#let tints = (
  "🔴🟥❌❗⛔": "D32F2F", "🟠🟧⚠": "E67700", "🟡🟨": "E0B000", "🟢🟩✅": "2E8540", "🔵🟦": "1565C0", "🟣🟪": "7B3FA0",
)
#show regex("[" + tints.keys().join() + "]\u{fe0f}?"): it => {
  text(rgb(tints.pairs().find(((marks, _)) => it.text.codepoints().first() in marks).last()), it)
}

// An empty box lets a line break, and unlike a zero-width space it is not copied with the text.
#let breakable(letters, body) = {
  show regex("[!-~\p{Latin}\p{Cyrillic}\p{Greek}]{" + str(letters + 1) + ",}"): word => {
    word.text.clusters().chunks(4).map(array.join).join(box())
  }
  body
}

// The CJK fonts come in one weight, so bold is drawn with an outline.
#let embolden(body) = {
  show regex("[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー]+"): it => context text(stroke: 0.03em + text.fill, it)
  body
}
#let bold(body) = if families.any(name => name.ends-with(regex(" (SC|JP|KR)"))) { embolden(body) } else { body }

#let span(it, letters) = {
  let body = if has(it, "picture") {
    let (name, width, height) = it.picture
    box(image(name, width: width * 1pt, height: height * 1pt, alt: it.text))
  } else {
    let body = if has(it, "code") { highlight(fill: colors.fill, extent: 1pt, raw(it.text)) } else { text(it.text) }
    if it.text.len() > letters and it.text.split().any(word => word.len() > letters) { breakable(letters, body) } else { body }
  }
  if it.len() == 1 { return body }
  if has(it, "bold") { body = strong(bold(body)) }
  if has(it, "italic") { body = emph(body) }
  if has(it, "strike") { body = strike(body) }
  if has(it, "underline") { body = underline(body) }
  if has(it, "raised") { body = super(typographic: false, body) }
  if has(it, "lowered") { body = sub(typographic: false, body) }
  if has(it, "link") { body = link(it.link, text(colors.link, underline(body))) }
  body
}
#let spans(all, letters: 40) = [#all.map(it => span(it, letters)).join()]

#let grid-of(it) = {
  let sides = if has(it, "rtl") { (start: right, end: left) } else { (start: left, end: right) }
  // Loops, since Typst hashes all that a closure captures at each call, which would be the whole table for each cell.
  let cells = for (y, row) in it.rows.enumerate() { for (x, all) in row.enumerate() {
    let body = spans(all, letters: look.longWord)
    if y == 0 { body = strong(bold(body)) }
    let is-rtl = it.rtlCells.at(y).at(x)
    if is-rtl != it.rtl { body = { set text(dir: if is-rtl { rtl } else { ltr }); body } }
    (table.cell(breakable: it.tall.at(y), body),)
  } }
  let header = cells.slice(0, it.widths.len())
  set text(size: it.fontSize * 1pt)
  set par(leading: 0.55em)
  table(
    columns: it.widths.map(width => width * 1fr),
    align: it.aligns.map(name => sides.at(name, default: center)),
    inset: (x: look.cellPadding * 1pt, y: 5.5pt),
    stroke: 0.5pt + colors.line,
    fill: (_, y) => if y == 0 { colors.fill },
    ..if it.tall.first() { header } else { (table.header(..header),) },
    ..cells.slice(header.len()),
  )
}

#let blocks(all, depth: 0) = for (at, it) in all.enumerate() {
  set text(dir: if has(it, "rtl") { rtl } else { ltr })
  if it.kind == "heading" {
    show heading: set text(size: look.headingSizes.at(it.level - 1) * 1pt, fill: colors.heading)
    heading(level: it.level, bold(spans(it.spans, letters: 30)))
  } else if it.kind == "paragraph" {
    let is-figure = it.spans.all(it => has(it, "picture"))
    if is-figure { align(center, spans(it.spans)) } else { block(width: 100%, sticky: has(it, "keepsWithNext"), par(spans(it.spans))) }
  } else if it.kind == "code" {
    set text(size: look.codeSize * 1pt / 0.88)
    block(width: 100%, fill: colors.fill, inset: 8pt, radius: 2pt, breakable(60, raw(it.text, block: true)))
  } else if it.kind == "quote" {
    let side = if has(it, "rtl") { "right" } else { "left" }
    set text(fill: colors.quiet)
    block(width: 100%, stroke: ((side): 2pt + colors.line), inset: ((side): indent * 0.6, y: 3pt), blocks(it.blocks, depth: depth))
  } else if it.kind == "list" {
    let items = for item in it.items { ([#set par(spacing: 0.85em);#blocks(item, depth: depth + 1)],) }
    let shared = (indent: 4pt, body-indent: 7pt, spacing: 0.85em, tight: false)
    block(width: 100%, if has(it, "numbers") { enum(..shared, ..it.numbers.zip(items).map(pair => enum.item(..pair))) } else {
      list(marker: if calc.even(depth) [•] else [–], ..shared, ..items)
    })
  } else if it.kind == "table" {
    block(width: 100%, above: 1.2em, below: 1.4em, grid-of(it))
  } else {
    line(length: 100%, stroke: 0.5pt + colors.line)
  }
}

#for section in report.sections { page(flipped: section.landscape, [#blocks(section.blocks)]) }
`;
