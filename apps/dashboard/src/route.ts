import { useEffect, useState } from 'preact/hooks';

export type KeyFilter = Partial<
  Record<'controller' | 'search' | 'health' | 'errors' | 'offset', string | undefined>
>;

export type Route =
  | { readonly view: 'overview' | 'actors' | 'stately' }
  | { readonly view: 'keys'; readonly filter: KeyFilter }
  | { readonly view: 'key'; readonly controller: string; readonly key: string };

/** With its `?`, or empty. Empty fields are left out. */
export function queryOf(fields: Readonly<Record<string, string | undefined>>): string {
  const given = Object.entries(fields).filter((field): field is [string, string] => Boolean(field[1]));
  return given.length > 0 ? `?${new URLSearchParams(given).toString()}` : '';
}

// Every URL is relative, so that the page also works under a proxy's prefix.
export const keysHref = (filter: KeyFilter = {}): string => `./#/keys${queryOf(filter)}`;

/** A slash that ends a key stays encoded, since a bare one at the end of an address means nothing. */
export const keyHref = (controller: string, key: string): string =>
  `./#/keys/${encodeURIComponent(controller)}/${encodeURIComponent(key).replace(/%2F(?!(%2F)*$)/g, '/')}`;

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function currentRoute(): Route {
  if (location.pathname.endsWith('/stately')) return { view: 'stately' };
  const [, path = '', query] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [view, controller, ...key] = path.replace(/\/+$/, '').split('/').map(decode);
  if (view === 'keys' && controller && key.length > 0) return { view: 'key', controller, key: key.join('/') };
  if (view === 'keys')
    return { view, filter: { controller, ...Object.fromEntries(new URLSearchParams(query)) } };
  return { view: view === 'actors' ? view : 'overview' };
}

/** Goes there with no new entry in the browser's history. */
export function replaceRoute(href: string): void {
  history.replaceState(history.state, '', href);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  return route;
}
