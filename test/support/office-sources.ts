// One document, deck and workbook with every feature that is read, for LibreOffice to save in each format.
import { flat } from "./libreoffice.ts";

const RAISED = `<style:style style:name="up" style:family="text">
  <style:text-properties style:text-position="super 58%"/></style:style>`;
const POWER = '10<text:span text:style-name="up">5</text:span>';
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const p = (text) => `<text:p>${text}</text:p>`;
const author = (name) => `<dc:creator>${name}</dc:creator><dc:date>2025-02-03T10:00:00</dc:date>`;
const comment = (name, text) => `<office:annotation>${author(name)}${p(text)}</office:annotation>`;
const frame = (content, more = "") => `<draw:frame svg:width="6cm" svg:height="2cm" ${more}>${content}</draw:frame>`;
const box = (text, more?) => frame(`<draw:text-box>${p(text)}</draw:text-box>`, more);
const INLINE = 'text:anchor-type="as-char"';
const picture = (more?) => frame(`<draw:image><office:binary-data>${PNG}</office:binary-data></draw:image>`, more);
const change = (id, kind, text = "") => `<text:changed-region text:id="${id}"><text:${kind}>
  <office:change-info>${author("Buyer")}</office:change-info>${text}</text:${kind}></text:changed-region>`;
const HALF = `<draw:object><math xmlns="http://www.w3.org/1998/Math/MathML"><semantics><mfrac><mi>s</mi><mn>12</mn></mfrac>
  <annotation encoding="StarMath 5.0">s over 12</annotation></semantics></math></draw:object>`;

export const PAPER = flat("text", {
  styles: `${RAISED}<style:page-layout style:name="page"/>`,
  masters: `<style:master-page style:name="Standard" style:page-layout-name="page">
    <style:header>${p("Invoice 5521")}</style:header><style:footer>${p("Not approved")}</style:footer></style:master-page>`,
  body: [
    `<text:tracked-changes>${change("old", "deletion", p("30"))}${change("new", "insertion")}</text:tracked-changes>`,
    p(`The limit in Zürich is ${POWER} cells &amp; no more.`),
    p(
      'Due in <text:change text:change-id="old"/><text:change-start text:change-id="new"/>90<text:change-end text:change-id="new"/> days.',
    ),
    p(`The fee is fixed.${comment("Legal", "We cannot sign.")}`),
    p(`Members: 4210<text:note text:id="n1" text:note-class="footnote"><text:note-citation>1</text:note-citation>
      <text:note-body>${p("Without lapsed ones.")}</text:note-body></text:note>`),
    p(`The bonus is ${frame(HALF, INLINE)} a month.`),
    p(box("In a box", 'text:anchor-type="paragraph"') + picture(INLINE)),
  ].join(""),
});

export const DECK = flat("presentation", {
  styles: `${RAISED}<style:style style:name="hidden" style:family="drawing-page">
    <style:drawing-page-properties presentation:visibility="hidden"/></style:style>`,
  body: `<draw:page>${box(`Make ${POWER} parts`)}${picture()}
      <presentation:notes>${box("Speak slowly", 'presentation:class="notes"')}</presentation:notes></draw:page>
    <draw:page draw:style-name="hidden">${box("Launch in April")}${comment("Legal", "Too early.")}</draw:page>
    <draw:page>${box("Small print")}${box("The plan", 'presentation:class="title"')}</draw:page>`,
});

const NUMBER = '<number:number number:decimal-places="0" number:min-integer-digits="1"/>';
const format = (
  name,
  kind,
  content,
) => `<number:${kind}-style style:name="${name}-format">${content}</number:${kind}-style>
  <style:style style:name="${name}" style:family="table-cell" style:data-style-name="${name}-format"/>`;
const currency = (name) =>
  format(
    name,
    "currency",
    `${NUMBER}<number:text> </number:text><number:currency-symbol>${name}</number:currency-symbol>`,
  );
const cell = (more, content = "") => `<table:table-cell ${more}>${content}</table:table-cell>`;
const text = (words, note = "") => cell('office:value-type="string"', note + p(words));
const figure = (value, style = "Default", note = "") =>
  cell(`table:style-name="${style}" office:value-type="float" office:value="${value}"`, note);
const day = (iso) => cell(`table:style-name="day" office:value-type="date" office:date-value="${iso}"`);
const row = (cells, more = "") => `<table:table-row ${more}>${cells.join("")}</table:table-row>`;

export const BOOK = flat("spreadsheet", {
  styles: [
    RAISED,
    currency("EUR"),
    currency("SEK"),
    format("share", "percentage", `${NUMBER}<number:text>%</number:text>`),
    format("zip", "number", '<number:number number:decimal-places="0" number:min-integer-digits="5"/>'),
    format(
      "day",
      "date",
      "<number:day/><number:text>.</number:text><number:month/><number:text>.</number:text><number:year/>",
    ),
    '<style:style style:name="hidden" style:family="table"><style:table-properties table:display="false"/></style:style>',
  ].join(""),
  body: `<table:calculation-settings><table:null-date table:date-value="1904-01-01"/></table:calculation-settings>
    <table:table table:name="Cover">${row([text(`Lots of ${POWER}`)])}</table:table>
    <table:table table:name="Old" table:style-name="hidden">
      ${row([text("firm"), text("price")])}${row([text("Alder"), figure(8)])}</table:table>
    <table:table table:name="Quotes">
      <table:table-column table:number-columns-repeated="5"/><table:table-column table:visibility="collapse"/>
      ${row(["firm", "price", "share", "ends", "zip", "margin"].map((name) => text(name)))}
      ${row([
        text('<text:a xlink:href="https://example.com/?a=1&amp;b=2">Älder</text:a>'),
        figure(900, "EUR", comment("Stores", "Without freight.")),
        figure(0.255, "share"),
        day("2025-03-01"),
        figure(1234, "zip"),
        figure(12),
      ])}
      ${row(
        [
          text("Birch"),
          figure(4000, "SEK"),
          figure(0.07, "share"),
          day("2025-12-31"),
          figure(54321, "zip"),
          cell('table:formula="of:=1/0"'),
        ],
        'table:visibility="collapse"',
      )}
    </table:table>`,
});
