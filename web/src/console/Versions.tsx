import { useSignal } from "@preact/signals";
import { moment, size } from "../shared/format";
import { Icon } from "../shared/Icon";
import { createDownloadLink, getDocument } from "./api";
import { Failure } from "./Failure";
import { useAction, useResource } from "./hooks";
import { idOf, type Doc } from "./model";
import { text } from "./text";

/** The API gives one version a request. */
const versionsAtOnce = 5;

/** The browser fetches a short-lived link itself, so the file never passes through the tab's memory. */
export async function download(doc: Doc): Promise<void> {
  const { url } = await createDownloadLink(idOf(doc.url), doc.versie);
  Object.assign(document.createElement("a"), { href: url, download: doc.bestandsnaam }).click();
}

export function Versions({ doc }: { doc: Doc }) {
  const wanted = useSignal(versionsAtOnce);
  const action = useAction();
  const numbers = Array.from(
    { length: Math.min(wanted.value, doc.versie) - 1 },
    (_, i) => doc.versie - 1 - i,
  );
  const { value: earlier = [], error } = useResource(`${numbers} ${doc.locked}`, () =>
    Promise.all(numbers.map((versie) => getDocument(idOf(doc.url), { versie: `${versie}` }))),
  );

  return (
    <section class="card stack" aria-label={text.versions}>
      <h2>{text.versions}</h2>
      <ul class="entries">
        {[doc, ...earlier].map((version) => (
          <li key={version.versie} class="beside">
            <div>
              <p>
                <strong>{text.version(version.versie)}</strong> · {moment(version.beginRegistratie)}
              </p>
              <p class="quiet">
                {version.inhoud
                  ? [version.bestandsnaam, size(version.bestandsomvang ?? 0)].filter(Boolean).join(" · ")
                  : text.noFile}
              </p>
            </div>
            {version.inhoud && (
              <button
                class="button small"
                aria-label={text.downloadVersion(version.versie)}
                title={text.downloadVersion(version.versie)}
                onClick={() => action.run(() => download(version))}
              >
                <Icon name="download" />
              </button>
            )}
          </li>
        ))}
      </ul>
      <Failure error={action.error ?? error} />
      {wanted.value < doc.versie && (
        <button class="button small" onClick={() => (wanted.value += versionsAtOnce)}>
          {text.showOlder}
        </button>
      )}
    </section>
  );
}
