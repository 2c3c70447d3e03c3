import { locale } from "./language";

const byteUnits = ["bytes", "kB", "MB", "GB", "TB"];

export function number(value: number, maximumFractionDigits = 0): string {
  return value.toLocaleString(locale.value, { maximumFractionDigits });
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), byteUnits.length - 1);
  return bytes === 1 ? "1 byte" : `${number(bytes / 1000 ** power, power && 1)}\u00a0${byteUnits[power]}`;
}

/** For sizes that the reader compares: two files can round to the same number of MB. */
export function exactSize(bytes: number): string {
  return bytes < 1000 ? size(bytes) : `${size(bytes)} (${number(bytes)} bytes)`;
}

export function percent(part: number, whole: number): number {
  return whole > 0 ? Math.floor((100 * part) / whole) : 0;
}

export function duration(seconds: number): string {
  const [unit, length] = seconds < 60 ? ["second", 1] : seconds < 7200 ? ["minute", 60] : ["hour", 3600];
  const count = Math.max(1, Math.round(seconds / length));
  return count.toLocaleString(locale.value, { style: "unit", unit, unitDisplay: "long" });
}

/** Formats a calendar date (YYYY-MM-DD), which is the same in every time zone. */
export function date(day: string): string {
  return new Date(day).toLocaleDateString(locale.value, { dateStyle: "medium", timeZone: "UTC" });
}

export function moment(timestamp: string): string {
  return new Date(timestamp).toLocaleString(locale.value, { dateStyle: "medium", timeStyle: "short" });
}
