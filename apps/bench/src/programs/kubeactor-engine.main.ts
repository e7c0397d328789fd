import { elapsedMs, settings, tell } from './channel.ts';
import { Keys } from './keys.ts';

const keys = new Keys();
const wallMs = await elapsedMs(async () => {
  await keys.supervisor.start();
  await keys.syncAll(settings.count);
  await keys.supervisor.stop();
});
tell('done', { wallMs });
