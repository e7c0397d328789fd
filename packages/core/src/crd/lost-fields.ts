// Without conversion functions, the server drops the fields of one version that another does not declare.
import type { ResourceDefinition } from '../api/resource.ts';
import { OPEN, propertyOf, valuesOf, type Field } from './field.ts';
import { rootSchemaOf } from './root-schema.ts';

/** The paths that `from` declares, and for which `to` has no place. */
function lostPaths(from: Field | undefined, to: Field | undefined, path: string): string[] {
  if (!from || !to) return [];
  const ofFields = Object.entries(from.properties ?? {}).flatMap(([name, field]) => {
    const place = propertyOf(to, name) ?? valuesOf(to);
    if (place) return lostPaths(field, place, `${path}.${name}`);
    return to[OPEN] ? [] : [`${path}.${name}`];
  });
  return [
    ...ofFields,
    ...lostPaths(from.items, to.items, `${path}[*]`),
    ...lostPaths(valuesOf(from), valuesOf(to), `${path}.*`),
  ];
}

/** A sentence for each version with no conversion functions that loses fields on the way to the hub or to storage. */
export function lostFieldWarnings(owner: string, hub: string, definition: ResourceDefinition): string[] {
  const { versions = {}, storage = hub, exact = false } = definition;
  return Object.entries(versions).flatMap(([name, other]) => {
    const isUnused = other.served === false && name !== storage;
    const sharesSchemas = (['spec', 'status', 'fields'] as const).every(
      (part) => other[part] === definition[part],
    );
    if (other.toHub || isUnused || sharesSchemas) return [];
    const [ofHub, ofOther] = [definition, other].map((version) => rootSchemaOf(version, exact));
    const losses = [
      { paths: lostPaths(ofOther, ofHub, ''), lacking: hub },
      { paths: name === storage ? lostPaths(ofHub, ofOther, '') : [], lacking: name },
    ];
    return losses
      .filter(({ paths }) => paths.length > 0)
      .map(
        ({ paths, lacking }) =>
          `${owner}: the server will drop ${paths.join(', ')}, which ${lacking} does not declare. Give versions.${name} a toHub and a fromHub.`,
      );
  });
}
