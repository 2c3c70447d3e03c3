import { Problem } from "../shared/http";
import { explainCommon } from "../shared/refusals";
import { common } from "../shared/text";
import { Notice } from "../shared/widgets";
import { refusesToken } from "./session";
import { text } from "./text";

/** One sentence for any failure: ours where we know the code, else the gateway's own. */
export function explain(error: unknown): string {
  if (refusesToken(error)) return error.code.includes("expired") ? text.tokenExpired : text.tokenInvalid;
  if (!(error instanceof Problem)) return explainCommon(error) ?? common.refusals.unknown;
  const [param] = error.params;
  const field = param && fieldName(param.name);
  const sentence =
    text.problems[error.code] ?? explainCommon(error) ?? (error.message || common.refusals.unknown);
  if (param?.name === "bronorganisatie") return `${field}: ${text.rsinInvalid}`;
  return field ? `${field}: ${sentence}` : sentence;
}

export function fieldName(name: string): string | undefined {
  return (text.fields as Record<string, string>)[name];
}

export function Failure({ error }: { error: unknown }) {
  return error ? <Notice kind="error">{explain(error)}</Notice> : null;
}
