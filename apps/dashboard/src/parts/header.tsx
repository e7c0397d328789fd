import { useLayoutEffect, useState } from 'preact/hooks';
import { keysHref, type Route } from '../route.ts';

const TABS = [
  { label: 'Overview', href: './#/', views: ['overview'] },
  { label: 'Keys', href: keysHref(), views: ['keys', 'key'] },
  { label: 'Actors', href: './#/actors', views: ['actors'] },
  { label: 'Stately', href: './stately', views: ['stately'] },
];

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

export function Header({ view, isLive }: { view: Route['view']; isLive: boolean }) {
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
      <span class={`dot ${isLive ? 'good' : 'bad'}`} role="status">
        {isLive ? 'Live' : 'Reconnecting'}
      </span>
      <ThemePicker />
    </header>
  );
}
