// A cold start that counts the passes between an edit's event and the pass of the edited object.
import { watch } from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { firstValueFrom, Subject } from 'rxjs';
import { nameOf } from '../protocol.ts';
import { settings, tell } from './channel.ts';
import { operate } from './operate.ts';

const edited = nameOf(settings.count - 1);
const events = new Subject<void>();
const eventCame = firstValueFrom(events);
let passes = 0;
let passesAtEvent: number | undefined;

// A mapper is called as the event reaches the controller. This one wakes nothing.
const observer = watch(ConfigMap, ({ metadata }) => {
  if (passes > 0 && metadata.name === edited) {
    passesAtEvent ??= passes;
    events.next();
  }
  return undefined;
});

await operate(ConfigMap, {
  watches: [observer],
  reconcile({ metadata }) {
    if (metadata.name === edited && passesAtEvent !== undefined)
      tell('done', { passesAhead: passes - passesAtEvent, queued: settings.count - passesAtEvent });
    if (++passes === 1) tell('ready');
    // A short queue could be gone before the edit arrives, so its second half waits for it.
    return passesAtEvent === undefined && passes > settings.count / 2 ? eventCame : undefined;
  },
});
