import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** The public entries, in the reference's order: each is src/NAME.ts, and becomes dist/NAME.js with its declarations. */
export const ENTRIES = ['index', 'testing', 'kinds', 'schemas'];

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { dependencies: object };

/** What users install beside the package. Any other library must be one that the build copies in. */
export const DEPENDENCIES = Object.keys(manifest.dependencies);

export const resolveFile = (specifier: string): string => fileURLToPath(import.meta.resolve(specifier));
