import { writeFile } from 'node:fs/promises';
import { PAGE, statechartsPage } from './page.ts';

await writeFile(PAGE, await statechartsPage());
