import type { ReactNode } from 'react';

interface Props {
  label: string;
  items: { name: string; link: string; note?: ReactNode }[];
  current: string | undefined;
}

/** The list at the left of a page, whose chosen item the rest of the page shows. */
export function SideList({ label, items, current }: Props): ReactNode {
  return (
    <nav className="card side-list" aria-label={label}>
      {items.map(({ name, link, note }) => (
        <a key={name} className="row" href={link} aria-current={name === current || undefined}>
          <strong className="truncate spacer">{name}</strong>
          {note}
        </a>
      ))}
    </nav>
  );
}
