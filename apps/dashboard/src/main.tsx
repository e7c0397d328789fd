import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Header } from './parts/header.tsx';
import { OnConnection } from './poll.ts';
import { useRoute, type Route } from './route.ts';
import { ActorsView } from './views/actors.tsx';
import { KeyView } from './views/key.tsx';
import { KeysView } from './views/keys.tsx';
import { OverviewView } from './views/overview.tsx';
import { StatelyView } from './views/stately.tsx';

function View({ route }: { route: Route }) {
  switch (route.view) {
    case 'overview':
      return <OverviewView />;
    case 'keys':
      return <KeysView filter={route.filter} />;
    case 'key':
      return (
        <KeyView key={`${route.controller} ${route.key}`} controller={route.controller} name={route.key} />
      );
    case 'actors':
      return <ActorsView />;
    case 'stately':
      return <StatelyView />;
  }
}

function App() {
  const route = useRoute();
  const [fault, setFault] = useState<string>();
  const subject = route.view === 'key' ? route.key : route.view;
  useEffect(() => {
    document.title = `${subject} · kubeactor`;
    scrollTo(0, 0);
  }, [subject]);
  return (
    <OnConnection.Provider value={setFault}>
      <Header view={route.view} isLive={fault === undefined} />
      {fault !== undefined && (
        <p class="banner" role="alert">
          {fault} This is the last that was known. The page keeps trying.
        </p>
      )}
      <main class={fault === undefined ? '' : 'stale'}>
        <View route={route} />
      </main>
    </OnConnection.Provider>
  );
}

render(<App />, document.body);
