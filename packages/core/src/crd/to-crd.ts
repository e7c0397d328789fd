import { clone } from '../base/json.ts';
import type { CustomResourceDefinitionSpec } from '../api/kinds/index.ts';
import { qualifiedName, type PrinterColumn, type Resource, type Schema } from '../api/resource.ts';
import { messageOf } from '../base/errors.ts';
import { withUsableDefault } from './defaults.ts';
import { FieldError, type Field } from './field.ts';
import { jsonSchemaOf } from './libraries/index.ts';
import { withBuiltInStatus } from './status.ts';
import { toStructural } from './structural.ts';

export interface CrdManifest {
  apiVersion: 'apiextensions.k8s.io/v1';
  kind: 'CustomResourceDefinition';
  metadata: { name: string };
  spec: CustomResourceDefinitionSpec;
}

const AGE: PrinterColumn = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

/**
 * The CustomResourceDefinition of a kind that has a schema, with the status subresource. The server then applies
 * the schema's defaults, types, bounds and patterns; refinements and transforms run in the operator. Metadata
 * named `x-kubernetes-…`, such as CEL validations, is passed on. What a CRD cannot express throws, by field.
 */
export function toCrd(resource: Resource): CrdManifest {
  const { group, version, kind, plural, scope, definition } = resource;
  try {
    if (!definition) throw new Error('it has no schema. Give defineResource a spec or a status');
    const spec = definition.spec && topLevel(definition.spec, 'spec');
    const status = definition.status && topLevel(definition.status, 'status');
    if (status?.additionalProperties) {
      throw new FieldError('status', 'it cannot be a record, as it also holds conditions. Use z.object()');
    }
    // Reconcilers count on a spec, so it is either demanded or filled in.
    const mayBeEmpty = spec && !spec.required?.length && !spec.anyOf && !spec.minProperties;
    const filledIn = mayBeEmpty ? withUsableDefault({ default: {}, ...spec }) : undefined;
    const openAPIV3Schema: Field = {
      type: 'object',
      required: spec && filledIn?.default === undefined ? ['spec'] : undefined,
      properties: {
        ...(spec && { spec: filledIn ?? spec }),
        status: withBuiltInStatus(status),
      },
    };
    return clone({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: qualifiedName(resource) },
      spec: {
        group,
        scope,
        names: { kind, plural, singular: kind.toLowerCase(), shortNames: definition.shortNames?.slice() },
        versions: [
          {
            name: version,
            served: true,
            storage: true,
            subresources: { status: {} },
            additionalPrinterColumns: definition.printerColumns && withAge(definition.printerColumns),
            schema: { openAPIV3Schema },
          },
        ],
      },
    });
  } catch (cause) {
    throw new Error(`Cannot make a CustomResourceDefinition of ${kind}: ${messageOf(cause)}`, { cause });
  }
}

function topLevel(schema: Schema, name: string): Field {
  const field = toStructural(jsonSchemaOf(schema), name);
  if (field.type !== 'object') throw new FieldError(name, 'it must be an object, such as z.object({ … })');
  return field;
}

/** The server shows an object's age only while a kind has no columns of its own. */
function withAge(columns: readonly PrinterColumn[]): PrinterColumn[] {
  return columns.some(({ name }) => name === AGE.name) ? [...columns] : [...columns, AGE];
}
