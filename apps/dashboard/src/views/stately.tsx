import type { StatelySettings } from '@kubeactor/inspector/api';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Card } from '../parts/card.tsx';
import { NoAnswer } from '../parts/no-answer.tsx';
import { urlOf, usePoll } from '../poll.ts';
import { queryOf } from '../route.ts';
import { relay } from '../stately-relay.ts';

const query = new URLSearchParams(location.search);
const narrowing = { controller: query.get('controller') ?? '', key: query.get('key') ?? '' };

function Viewer({ viewerUrl }: StatelySettings) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [isReady, setReady] = useState(false);
  useEffect(() => {
    if (frame.current)
      return relay(frame.current, viewerUrl, urlOf(`events${queryOf(narrowing)}`), () => setReady(true));
  }, [viewerUrl]);
  return (
    <>
      {!isReady && (
        <p class="muted">
          Waiting for {new URL(viewerUrl).host}. If this browser cannot reach it, the other views still work.
        </p>
      )}
      <iframe ref={frame} class="card" title="Stately inspector" sandbox="allow-scripts allow-same-origin" />
    </>
  );
}

/** Nothing is loaded from Stately, and nothing is sent to it, before the button is pressed. */
export function StatelyView() {
  const { answer: settings, refusal } = usePoll<StatelySettings>('api/stately');
  const [hasAgreed, setAgreed] = useState(false);
  if (!settings) return <NoAnswer refusal={refusal} />;
  if (hasAgreed) return <Viewer viewerUrl={settings.viewerUrl} />;
  const { host } = new URL(settings.viewerUrl);
  const subject = [narrowing.controller, narrowing.key].filter(Boolean).join(' › ');
  return (
    <div class="consent">
      <Card title="Show the actors in Stately's inspector">
        <div class="body">
          <p>
            The inspector is a page from <b>{host}</b>. If you go on, this browser loads it, and data about{' '}
            {subject ? <b>{subject}</b> : 'every actor'} will reach that page.
          </p>
          <dl class="facts">
            <div>
              <dt>It will get</dt>
              <dd>
                Names of controllers, keys and watched kinds, the structure of the machines, their states, and
                the types of their events.
              </dd>
            </div>
            <div>
              <dt>It will not get</dt>
              <dd>
                Any object's body, the text of an error, an event's payload, or your machines' context, input
                and output.
              </dd>
            </div>
          </dl>
          <div>
            <button class="primary" onClick={() => setAgreed(true)}>
              Load {host} and send the data
            </button>
          </div>
        </div>
      </Card>
    </div>
  );
}
