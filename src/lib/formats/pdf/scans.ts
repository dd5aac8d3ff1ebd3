// Draws pages whose content is not text. PDFium does that, since PDF.js needs a native canvas of 30 MB to draw.
import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import type * as Pdfium from "@embedpdf/pdfium";
import sharp from "sharp";
import { assetPath } from "../../package.ts";
import type { Picture } from "../content.ts";
import { MAX_EDGE_PIXELS } from "../picture.ts";

/** Values from PDFium's headers. */
const [IMAGE_OBJECT, FORM_OBJECT, WHITE, ANNOTATIONS_AND_RGBA] = [3, 5, 0xffffffff, 0x11];
const THUMBNAIL_EDGE = 200;

/** Pages count from 1. */
export interface Scans {
  /** Whether pictures cover much of the page. */
  isPictured(page: number): boolean;
  isBlank(page: number): boolean;
  draw(page: number): Promise<Picture>;
}

export async function openScans(data: Uint8Array): Promise<Scans> {
  const { init }: typeof Pdfium = await import(pathToFileURL(assetPath("pdfium/index.mjs")).href);
  const lib = await init({ wasmBinary: new Uint8Array(await readFile(assetPath("pdfium/pdfium.wasm"))).buffer });
  // The array is replaced whenever the memory grows.
  const heap = (): Uint8Array => (lib.pdfium as unknown as { HEAPU8: Uint8Array }).HEAPU8;
  lib.PDFiumExt_Init();
  const [box, bytes] = [lib.pdfium.wasmExports.malloc(16), lib.pdfium.wasmExports.malloc(data.length)];
  heap().set(data, bytes);
  const document = lib.FPDF_LoadMemDocument(bytes, data.length, "");

  function withPage<T>(number: number, use: (page: number, width: number, height: number) => T): T {
    const page = lib.FPDF_LoadPage(document, number - 1);
    if (!page) throw new Error(`page ${number} cannot be drawn`);
    const result = use(page, lib.FPDF_GetPageWidthF(page), lib.FPDF_GetPageHeightF(page));
    lib.FPDF_ClosePage(page);
    return result;
  }

  const render = (number: number, edge: number): { pixels: Uint8Array; width: number; height: number } =>
    withPage(number, (page, ...sides) => {
      const [width = 1, height = 1] = sides.map((side) => Math.ceil((side / Math.max(...sides)) * edge));
      const bitmap = lib.FPDFBitmap_Create(width, height, 0);
      lib.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, WHITE);
      lib.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, ANNOTATIONS_AND_RGBA);
      const start = lib.FPDFBitmap_GetBuffer(bitmap);
      const pixels = heap().slice(start, start + width * height * 4);
      lib.FPDFBitmap_Destroy(bitmap);
      return { pixels, width, height };
    });

  function hasImage(object: number): boolean {
    const type = lib.FPDFPageObj_GetType(object);
    const length = type === FORM_OBJECT ? lib.FPDFFormObj_CountObjects(object) : 0;
    return (
      type === IMAGE_OBJECT || Array.from({ length }, (_, n) => lib.FPDFFormObj_GetObject(object, n)).some(hasImage)
    );
  }

  function areaOf(object: number): number {
    lib.FPDFPageObj_GetBounds(object, box, box + 4, box + 8, box + 12);
    const [left = 0, bottom = 0, right = 0, top = 0] = new Float32Array(heap().buffer, box, 4);
    return (right - left) * (top - bottom);
  }

  return {
    isPictured: (number) =>
      withPage(number, (page, width, height) => {
        const objects = Array.from({ length: lib.FPDFPage_CountObjects(page) }, (_, n) =>
          lib.FPDFPage_GetObject(page, n),
        );
        return objects.filter(hasImage).reduce((sum, object) => sum + areaOf(object), 0) > width * height * 0.4;
      }),
    isBlank: (number) => render(number, THUMBNAIL_EDGE).pixels.every((value, n, all) => value === all[n % 4]),
    async draw(number) {
      const { pixels, width, height } = render(number, MAX_EDGE_PIXELS);
      const image = sharp(pixels, { raw: { width, height, channels: 4 } }).removeAlpha();
      return { type: "image/jpeg", data: await image.jpeg().toBuffer() };
    },
  };
}
