// What a cell's number format says about its number: that it is a date, a padded code, or an amount of some unit.
import { SSF } from "@e965/xlsx";
import { DAY, SECOND } from "../../limits.ts";

export interface NumberFormat {
  kind: "date" | "time" | "duration" | "code" | "amount";
  /** Such as `%`, `EUR` or `kg`. */
  unit?: string;
}

const LITERAL = /"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|(\p{Sc})|[_*].|\[(?![hms]+\])[^\]]*\]/giu;

export function numberFormat(code: string): NumberFormat {
  const [bare = ""] = code.replace(LITERAL, "").split(";");
  if (/\[[hms]+\]/i.test(bare)) return { kind: "duration" };
  if (SSF.is_date(bare)) return { kind: /[ydeb]|mmm/i.test(bare) || !/[hs]/i.test(bare) ? "date" : "time" };
  if (bare.includes("%")) return { kind: "amount", unit: "%" };
  if (/^0[0 -]*0$/.test(code.replace(/["\\]/g, ""))) return { kind: "code" };
  const [first = ""] = code.split(";");
  const words = [...first.matchAll(LITERAL)].map((match) => match.slice(1).join("")).join("");
  // A quoted % is only a label: its number is no fraction of 1.
  const unit = words.replace(/^[\s()+-]+|[\s()+-]+$/g, "").replace("%", "percent");
  // A comma after the digits divides by 1,000, so the "k" or "m" beside it is no unit of the stored number.
  if (/[0#],+(?![0#,])/.test(bare)) return { kind: "amount", unit: /\p{Sc}/u.exec(unit)?.[0] };
  return { kind: "amount", unit: /[0#?]|General/i.test(bare) && /[\p{L}\p{Sc}]/u.test(unit) ? unit : undefined };
}

const twoDigits = (number: number): string => String(Math.floor(number)).padStart(2, "0");

/** A workbook's dates have no zone. Undefined for a number that no calendar holds. */
export function isoOf(days: number, kind: NumberFormat["kind"], from1904: boolean): string | undefined {
  const seconds = Math.round((Math.abs(days) * DAY) / SECOND);
  if (kind === "duration" || (kind === "time" ? Math.abs(days) <= 60 : days >= 0 && days < 1 && !from1904))
    return `${days < 0 ? "-" : ""}${[seconds / 3600, (seconds / 60) % 60, seconds % 60].map(twoDigits).join(":")}`;
  // Excel counts a 29 February 1900, which never was.
  const epoch = from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, days > 0 && days < 61 ? 31 : 30);
  const iso: string | null = new Date(epoch + Math.sign(days) * seconds * SECOND).toJSON();
  return iso && /^\d/.test(iso) ? iso.slice(0, 19).replace("T00:00:00", "") : undefined;
}
