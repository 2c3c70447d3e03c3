import { computed } from "@preact/signals";
import { remembered } from "../shared/remembered";
import { SelectField, TextField, type Option } from "./forms";
import { levels, type Classification, type Filing, type Level } from "./model";
import { mayAdd, mayChange, me } from "./session";
import { text } from "./text";
import { configuredType, knownTypes, typeName } from "./documentTypes";

/** Passes the RSIN check and belongs to no organisation. */
const noOrganisation = "000000000";

export const chosenFiling = remembered<Partial<Filing>>("localStorage", "filing", {});

/** Where new documents go: the last choice, as far as this token's grants allow it. */
export const filing = computed<Filing>(() => {
  const chosen = chosenFiling.value;
  const types = typesWhere(mayAdd);
  const type = chosen.informatieobjecttype;
  return withinGrants(mayAdd, {
    bronorganisatie: chosen.bronorganisatie ?? noOrganisation,
    informatieobjecttype:
      type !== undefined && (me.value?.all || types.includes(type)) ? type : (types[0] ?? ""),
    vertrouwelijkheidaanduiding: chosen.vertrouwelijkheidaanduiding ?? "",
  });
});

type Permission = (kind: Classification) => boolean;

function levelsWhere(allowed: Permission, informatieobjecttype: string): Level[] {
  return levels.filter((level) => allowed({ informatieobjecttype, vertrouwelijkheidaanduiding: level }));
}

function typesWhere(allowed: Permission): string[] {
  return knownTypes.value.filter((type) => levelsWhere(allowed, type).length > 0);
}

/** Fills in the type's own level where we know it, and lowers one that is out of reach to the highest in reach. */
function withinGrants(allowed: Permission, draft: Filing): Filing {
  const type = draft.informatieobjecttype;
  const wanted = draft.vertrouwelijkheidaanduiding || configuredType(type)?.vertrouwelijkheidaanduiding;
  if (!wanted) return draft;
  const reach = levelsWhere(allowed, type);
  return {
    ...draft,
    vertrouwelijkheidaanduiding: reach.includes(wanted) ? wanted : (reach.at(-1) ?? wanted),
  };
}

/** Nine digits that pass the eleven test. */
function isRSIN(digits: string): boolean {
  const weights = [9, 8, 7, 6, 5, 4, 3, 2, -1];
  const sum = weights.reduce((total, weight, index) => total + weight * Number(digits[index]), 0);
  return /^\d{9}$/.test(digits) && sum % 11 === 0;
}

export function levelOptions(some: readonly Level[]): Option[] {
  return some.map((level) => [level, text.levels[level]]);
}

export function typeOptions(urls: string[]): Option[] {
  return urls.map((url) => [url, typeName(url)]);
}

interface Props {
  value: Filing;
  /** Whether the document exists already. */
  existing?: boolean;
  onChange: (filing: Filing) => void;
}

export function FilingFields({ value, existing, onChange }: Props) {
  const allowed = existing ? mayChange : mayAdd;
  const type = value.informatieobjecttype;
  const level = value.vertrouwelijkheidaanduiding;
  const types = typesWhere(allowed).filter(
    (one) => !existing || (level && levelsWhere(allowed, one).includes(level)),
  );
  const listed = types.includes(type);
  // A token with every right may use types that no grant names.
  const otherType: Option[] = me.value?.all ? [["", text.otherType]] : [];
  const levelOfType: Option[] = existing || configuredType(type) ? [] : [["", text.levelOfType]];

  // A new document follows its type; an existing one keeps its level.
  function changeType(informatieobjecttype: string) {
    const changed = { ...value, informatieobjecttype };
    onChange(existing ? changed : withinGrants(allowed, { ...changed, vertrouwelijkheidaanduiding: "" }));
  }

  return (
    <>
      <SelectField
        label={text.fields.informatieobjecttype}
        value={listed ? type : ""}
        options={[...typeOptions(types), ...otherType]}
        onChange={changeType}
      />
      {!listed && (
        <TextField
          required
          type="url"
          label={text.typeURL}
          value={type}
          onChange={(url) => changeType(url.trim())}
        />
      )}
      <SelectField
        label={text.fields.vertrouwelijkheidaanduiding}
        value={level}
        options={[...levelOfType, ...levelOptions(levelsWhere(allowed, type))]}
        onChange={(chosen) => onChange({ ...value, vertrouwelijkheidaanduiding: chosen as Level })}
      />
      <TextField
        required
        label={text.fields.bronorganisatie}
        value={value.bronorganisatie}
        invalid={isRSIN(value.bronorganisatie) ? undefined : text.rsinInvalid}
        onChange={(rsin) => onChange({ ...value, bronorganisatie: rsin.replace(/[\s.]/g, "") })}
      />
    </>
  );
}
