import type { SystemView } from '@kubeactor/inspector/api';
import { useState } from 'preact/hooks';
import { Leadership } from '../parts/leadership.tsx';
import { NoAnswer } from '../parts/no-answer.tsx';
import { usePoll } from '../poll.ts';
import { Statechart } from '../statechart/statechart.tsx';

export function ActorsView() {
  const { answer: system, refusal } = usePoll<SystemView>('api/system');
  const [chosen, choose] = useState<string>();
  if (!system) return <NoAnswer refusal={refusal} />;
  const shown = system.actors.find(({ title }) => title === chosen) ?? system.actors[0];
  return (
    <>
      <div class="title">
        <h1>Actors</h1>
        <span class="muted">Those that belong to no key. A key's actors are on its own page.</span>
      </div>
      <Leadership leadership={system.leadership} />
      <div class="segments" role="group" aria-label="Actor">
        {system.actors.map(({ title }) => (
          <button key={title} aria-pressed={title === shown?.title} onClick={() => choose(title)}>
            {title}
          </button>
        ))}
      </div>
      {shown && <Statechart key={shown.title} view={shown} />}
    </>
  );
}
