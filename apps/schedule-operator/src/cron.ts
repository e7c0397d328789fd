import { Cron } from 'croner';

export interface CronFields {
  minute: string;
  hour: string;
  dayOfMonth: string;
  month: string;
  dayOfWeek: string;
}

export function cronText({ minute, hour, dayOfMonth, month, dayOfWeek }: CronFields): string {
  return [minute, hour, dayOfMonth, month, dayOfWeek].join(' ');
}

export function cronFields(text: string): CronFields {
  const [minute = '*', hour = '*', dayOfMonth = '*', month = '*', dayOfWeek = '*'] = text.split(' ');
  return { minute, hour, dayOfMonth, month, dayOfWeek };
}

/** The first time after `afterMs`, in UTC. Infinity if there is none. Throws if a field is out of range. */
export function nextTimeMs(schedule: CronFields, afterMs: number): number {
  return new Cron(cronText(schedule), { utcOffset: 0 }).nextRun(new Date(afterMs))?.getTime() ?? Infinity;
}

/** The last time after `afterMs` and up to `nowMs`. It halves the span, so a year of missed runs costs no more than a day's. */
export function latestTimeMs(schedule: CronFields, afterMs: number, nowMs: number): number | undefined {
  if (nextTimeMs(schedule, afterMs) > nowMs) return undefined;
  let [low, high] = [afterMs, nowMs];
  while (high - low > 1_000) {
    const middle = Math.floor((low + high) / 2);
    if (nextTimeMs(schedule, middle) <= nowMs) low = middle;
    else high = middle;
  }
  return nextTimeMs(schedule, low);
}
