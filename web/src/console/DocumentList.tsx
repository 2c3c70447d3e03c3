import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { date, number, size } from "../shared/format";
import { Icon } from "../shared/Icon";
import { common } from "../shared/text";
import { Loading } from "../shared/widgets";
import { listDocuments } from "./api";
import { Failure } from "./Failure";
import { levelOptions, typeOptions } from "./FilingFields";
import { SelectField, TextField, type Option } from "./forms";
import { reloadAll, useResource } from "./hooks";
import { idOf, levels, type Doc } from "./model";
import { documentHref, documentsHref, route } from "./route";
import { text } from "./text";
import { knownTypes, learnTypes, typeName } from "./documentTypes";

const pageSize = 25;
const newestFirst = "-creatiedatum";
const searchFields = ["titel", "identificatie", "auteur", "beschrijving", "trefwoorden"] as const;
const filters = ["informatieobjecttype", "vertrouwelijkheidaanduiding", "locked"];

/** The address of the list with these parameters changed, back on the first page unless one is given. */
function hrefWith(changes: Record<string, string>): string {
  const merged = { ...Object.fromEntries(route.value.query), page: "", ...changes };
  return `${documentsHref}?${new URLSearchParams(Object.entries(merged).filter(([, value]) => value))}`;
}

function searchField(query: URLSearchParams): string {
  return searchFields.find((field) => field === query.get("in")) ?? "titel";
}

/** The API's filters for the list's address. */
function criteria(query: URLSearchParams): Record<string, string> {
  const pairs = [[searchField(query), query.get("q")], ...filters.map((name) => [name, query.get(name)])];
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

export function DocumentList() {
  const { query } = route.value;
  const page = Math.max(1, Number.parseInt(query.get("page") ?? "") || 1);
  const { value: found, error } = useResource(`${query}`, async () => {
    const ordering = query.get("ordering") ?? newestFirst;
    const answer = await listDocuments({
      ...criteria(query),
      ordering,
      page: `${page}`,
      pageSize: `${pageSize}`,
    });
    learnTypes(answer.results);
    return answer;
  });

  // The links to other pages are at the bottom, and a page is read from the top.
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    if (section.current && section.current.getBoundingClientRect().top < 0) section.current.scrollIntoView();
  }, [page]);

  return (
    <section class="card stack" aria-label={text.documents} ref={section}>
      <Search query={query} />
      {error ? (
        <>
          <Failure error={error} />
          <div class="row">
            <button class="button" onClick={reloadAll}>
              {common.retry}
            </button>
            {query.size > 0 && <a href={documentsHref}>{text.showAll}</a>}
          </div>
        </>
      ) : !found ? (
        <Loading />
      ) : found.count === 0 ? (
        <Nothing filtered={Object.keys(criteria(query)).length > 0} />
      ) : (
        <>
          <Table docs={found.results} />
          <Pager page={page} count={found.count} />
        </>
      )}
      <output class="unseen">{found && text.documentCount(number(found.count), found.count)}</output>
    </section>
  );
}

function Search({ query }: { query: URLSearchParams }) {
  const searched = query.get("q") ?? "";
  const typed = useSignal(searched);
  useEffect(() => void (typed.value = searched), [typed, searched]);

  const go = (changes: Record<string, string>) =>
    location.assign(hrefWith({ q: typed.value.trim(), ...changes }));
  const select = (name: string, label: string, options: Option[]) => (
    <SelectField
      label={label}
      options={options}
      value={query.get(name) ?? options[0]?.[0] ?? ""}
      onChange={(value) => go({ [name]: value })}
    />
  );
  const any: Option = ["", text.any];

  return (
    <search>
      <form
        class="search"
        onSubmit={(event) => {
          event.preventDefault();
          go({});
        }}
      >
        <div class="query">
          <TextField
            type="search"
            label={text.search}
            value={typed.value}
            onChange={(q) => (typed.value = q)}
          />
          <button class="button" aria-label={text.search}>
            <Icon name="search" />
          </button>
        </div>
        {select(
          "in",
          text.searchIn,
          searchFields.map((field) => [field, text.fields[field]]),
        )}
        {select("informatieobjecttype", text.type, [any, ...typeOptions(knownTypes.value)])}
        {select("vertrouwelijkheidaanduiding", text.level, [any, ...levelOptions(levels)])}
        {select("locked", text.locked, [any, ["true", text.yes], ["false", text.no]])}
        {select("ordering", text.sort, [
          [newestFirst, text.newest],
          ["creatiedatum", text.oldest],
          ["titel", text.fields.titel],
          ["-bestandsomvang", text.largest],
        ])}
      </form>
    </search>
  );
}

function Nothing({ filtered }: { filtered: boolean }) {
  return (
    <div class="empty">
      <Icon name={filtered ? "search" : "file"} />
      <h2>{filtered ? text.nothingFound : text.noDocuments}</h2>
      {filtered ? <a href={documentsHref}>{text.showAll}</a> : <p class="quiet">{text.noDocumentsHint}</p>}
    </div>
  );
}

function Table({ docs }: { docs: Doc[] }) {
  return (
    <table aria-label={text.documents}>
      <thead>
        <tr>
          <th>{text.fields.titel}</th>
          <th class="wide">{text.type}</th>
          <th class="wide">{text.fields.vertrouwelijkheidaanduiding}</th>
          <th class="wide">{text.fields.creatiedatum}</th>
          <th class="figure">{common.size}</th>
        </tr>
      </thead>
      <tbody>
        {docs.map((doc) => (
          <tr key={doc.url}>
            <td class="main">
              <a href={documentHref(idOf(doc.url))}>{doc.titel}</a> {doc.locked && <LockedBadge />}
              <p class="quiet">{doc.identificatie}</p>
            </td>
            <td class="wide">{typeName(doc.informatieobjecttype)}</td>
            <td class="wide">{text.levels[doc.vertrouwelijkheidaanduiding]}</td>
            <td class="wide">{date(doc.creatiedatum)}</td>
            <td class="figure">
              {doc.inhoud ? size(doc.bestandsomvang ?? 0) : <span class="quiet">{text.noFile}</span>}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function LockedBadge() {
  return (
    <span class="badge">
      <Icon name="lock" />
      {text.locked}
    </span>
  );
}

function Pager({ page, count }: { page: number; count: number }) {
  const pages = Math.ceil(count / pageSize);
  return (
    <div class="spread">
      <p class="quiet">{text.documentCount(number(count), count)}</p>
      {pages > 1 && (
        <nav class="row" aria-label={text.pages}>
          {page > 1 && <PageLink to={page - 1} label={text.previous} />}
          <span class="quiet">{text.pageOf(number(page), number(pages))}</span>
          {page < pages && <PageLink to={page + 1} label={text.next} />}
        </nav>
      )}
    </div>
  );
}

function PageLink({ to, label }: { to: number; label: string }) {
  return (
    <a class="button small" href={hrefWith({ page: `${to}` })}>
      {label}
    </a>
  );
}
