import type { Logger, ResourceType } from '@kubeactor/core';

const MAX_REMEMBERED_WARNINGS = 1_000;
/** Code, agent and quoted text. A proxy may join several with commas, and may add a quoted date to each. */
const WARNING = /\d{3} \S+ "((?:[^"\\]|\\.)*)"/gs;

function textsOf(header: string): string[] {
  // A header arrives as one character for each byte, and the server's bytes are UTF-8.
  const line = Buffer.from(header, 'latin1').toString();
  const texts = [...line.matchAll(WARNING)].map(([, text = '']) => text.replace(/\\(.)/gs, '$1'));
  return texts.length > 0 ? texts : [line];
}

/** Logs the Warning headers of a server's answers, each text once. */
export class ServerWarnings {
  readonly #logger: Logger;
  readonly #logged = new Set<string>();

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  log(type: ResourceType, header: string | undefined): void {
    // A webhook's warning may quote the object.
    if (!header || (type.group === '' && type.plural === 'secrets')) return;
    for (const text of textsOf(header)) {
      if (this.#logged.has(text) || this.#logged.size >= MAX_REMEMBERED_WARNINGS) continue;
      this.#logged.add(text);
      this.#logger.warn(`The API server warns: ${text}`, { kind: type.kind });
    }
  }
}
