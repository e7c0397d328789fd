import type { ComponentChildren } from 'preact';

interface CardProps {
  readonly title: string;
  /** Stands at the other end of the title's line. */
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** One entry of a `dl` of figures. */
export function Fact({
  label,
  note,
  children,
}: {
  label: string;
  note?: string | undefined;
  children: ComponentChildren;
}) {
  return (
    <div>
      <dt>{label}</dt>
      <dd>
        {children}
        {note && <small>{note}</small>}
      </dd>
    </div>
  );
}
