import { useSignal } from "@preact/signals";
import { moment } from "../shared/format";
import { getAuditTrail } from "./api";
import { Failure, fieldName } from "./Failure";
import { useResource } from "./hooks";
import { idOf, type AuditEntry, type Doc } from "./model";
import { text } from "./text";

const entriesAtOnce = 10;

/** These change with every version, or only describe the API's own workings. */
const bookkeeping = new Set(["url", "versie", "beginRegistratie", "inhoud", "bestandsdelen", "lock"]);

export function AuditTrail({ doc }: { doc: Doc }) {
  const wanted = useSignal(entriesAtOnce);
  const { value: trail, error } = useResource(`${doc.versie} ${doc.locked}`, () =>
    getAuditTrail(idOf(doc.url)),
  );
  return (
    <section class="card stack" aria-label={text.auditTrail}>
      <h2>{text.auditTrail}</h2>
      <Failure error={error} />
      <ul class="entries">
        {trail
          ?.slice(-wanted.value)
          .toReversed()
          .map((entry) => (
            <Entry key={entry.uuid} entry={entry} />
          ))}
      </ul>
      {trail && wanted.value < trail.length && (
        <button class="button small" onClick={() => (wanted.value += entriesAtOnce)}>
          {text.showOlder}
        </button>
      )}
    </section>
  );
}

function Entry({ entry }: { entry: AuditEntry }) {
  const who = [
    entry.gebruikersWeergave || entry.gebruikersId,
    entry.applicatieWeergave || entry.applicatieId,
  ];
  return (
    <li>
      <p>
        <strong>
          {text.resources[entry.resource] ?? entry.resource} {text.actions[entry.actie] ?? entry.actie}
        </strong>{" "}
        · {moment(entry.aanmaakdatum)}
      </p>
      <p class="quiet">{[...new Set(who)].filter(Boolean).join(" · ")}</p>
      {entry.toelichting && <p class="quiet">{entry.toelichting}</p>}
      {differences(entry).map(([name, before, after]) => (
        <p key={name} class="change">
          {fieldName(name) ?? name}: {before && <del>{before}</del>}
          {before && after && " → "}
          {after && <ins>{after}</ins>}
        </p>
      ))}
    </li>
  );
}

function differences({ wijzigingen: { oud, nieuw } }: AuditEntry): [string, string, string][] {
  if (!oud || !nieuw) return [];
  return Object.keys({ ...oud, ...nieuw })
    .filter((name) => !bookkeeping.has(name))
    .map((name): [string, string, string] => [name, shown(oud[name]), shown(nieuw[name])])
    .filter(([, before, after]) => before !== after);
}

function shown(value: unknown): string {
  if (typeof value === "boolean") return value ? text.yes : text.no;
  if (value && typeof value === "object") return Object.values(value).map(shown).filter(Boolean).join(", ");
  return `${value ?? ""}`;
}
