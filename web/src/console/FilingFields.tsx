import { computed } from "@preact/signals";
import { remembered } from "../shared/remembered";
import { SelectField, TextField, type Option } from "./forms";
import { levels, type Classification, type Filing, type Level } from "./model";
import { mayAdd, me } from "./session";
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
    vertrouwelijkheidaanduiding: chosen.vertrouwelijkheidaanduiding,
  });
});

type Permission = (kind: Classification) => boolean;

function levelsWhere(allowed: Permission, informatieobjecttype: string): Level[] {
  return levels.filter((level) => allowed({ informatieobjecttype, vertrouwelijkheidaanduiding: level }));
}

function typesWhere(allowed: Permission): string[] {
  return knownTypes.value.filter((type) => levelsWhere(allowed, type).length > 0);
}

/** Fills in the type's own level, and lowers a level that is out of reach to the highest in reach. */
function withinGrants(
  allowed: Permission,
  draft: Omit<Filing, "vertrouwelijkheidaanduiding"> & Partial<Filing>,
): Filing {
  const type = draft.informatieobjecttype;
  const wanted =
    draft.vertrouwelijkheidaanduiding ?? configuredType(type)?.vertrouwelijkheidaanduiding ?? "intern";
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
  allowed: Permission;
  onChange: (filing: Filing) => void;
}

export function FilingFields({ value, allowed, onChange }: Props) {
  const type = value.informatieobjecttype;
  const types = typesWhere(allowed);
  const listed = types.includes(type);
  // A token with every right may use types that no grant names.
  const other: Option[] = me.value?.all ? [["", text.otherType]] : [];

  function changeType(informatieobjecttype: string) {
    // A change of type never makes a document more public unasked.
    const typeLevel = configuredType(informatieobjecttype)?.vertrouwelijkheidaanduiding;
    const level = levels.findLast((one) => one === typeLevel || one === value.vertrouwelijkheidaanduiding);
    onChange(withinGrants(allowed, { ...value, informatieobjecttype, vertrouwelijkheidaanduiding: level }));
  }

  return (
    <>
      <SelectField
        label={text.fields.informatieobjecttype}
        value={listed ? type : ""}
        options={[...typeOptions(types), ...other]}
        onChange={changeType}
      />
      <SelectField
        label={text.fields.vertrouwelijkheidaanduiding}
        value={value.vertrouwelijkheidaanduiding}
        options={levelOptions(levelsWhere(allowed, type))}
        onChange={(level) => onChange({ ...value, vertrouwelijkheidaanduiding: level as Level })}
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
