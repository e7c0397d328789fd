import { useLayoutEffect, useState } from 'preact/hooks';
import type { Freshness } from '../link.ts';
import { keysHref, type Route } from '../route.ts';

const TABS = [
  { label: 'Overview', href: './#/', views: ['overview'] },
  { label: 'Keys', href: keysHref(), views: ['keys', 'key'] },
  { label: 'Actors', href: './#/actors', views: ['actors'] },
  { label: 'Stately', href: './stately', views: ['stately'] },
];

const STATUSES: Readonly<Record<Freshness, readonly [label: string, tone: string]>> = {
  connecting: ['Connecting', 'queued'],
  lost: ['Reconnecting', 'bad'],
  cutOff: ['No API server', 'bad'],
  unconfirmed: ['Checking', 'queued'],
  degraded: ['Out of date', 'slow'],
  live: ['Live', 'good'],
};

const THEME_ITEM = 'kubeactor.theme';

/** The system's scheme holds until one is chosen. */
function ThemePicker() {
  const [theme, setTheme] = useState(() => localStorage.getItem(THEME_ITEM) ?? '');
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem(THEME_ITEM, theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="">System</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

export function Header({ view, freshness }: { view: Route['view']; freshness: Freshness }) {
  const [status, tone] = STATUSES[freshness];
  return (
    <header class="top">
      <span class="brand">
        <img src="icon.svg" alt="" width="22" height="22" />
        kubeactor
      </span>
      <nav aria-label="Views">
        {TABS.map(({ label, href, views }) => (
          <a key={label} href={href} aria-current={views.includes(view) ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <span class={`dot ${tone}`} role="status">
        {status}
      </span>
      <ThemePicker />
    </header>
  );
}
