import { type ReactNode, useState } from 'react';
import { Button } from './button.tsx';

export interface Paging {
  cursor: string | undefined;
  number: number;
  back(): void;
  forward(cursor: string): void;
}

/** The way through a list that comes a page at a time. It starts again whenever `subject` changes. */
export function usePaging(subject: string): Paging {
  const [trail, setTrail] = useState({ subject, cursors: [] as string[] });
  if (trail.subject !== subject) setTrail({ subject, cursors: [] });
  const cursors = trail.subject === subject ? trail.cursors : [];
  return {
    cursor: cursors.at(-1),
    number: cursors.length + 1,
    back: () => setTrail({ subject, cursors: cursors.slice(0, -1) }),
    forward: (cursor) => setTrail({ subject, cursors: [...cursors, cursor] }),
  };
}

export function Pager({ paging, next }: { paging: Paging; next: string | undefined }): ReactNode {
  if (paging.number === 1 && next === undefined) return null;
  return (
    <footer className="row pager">
      Page {paging.number}
      <Button icon="left" label="Previous page" disabled={paging.number === 1} onClick={paging.back} />
      <Button
        icon="right"
        label="Next page"
        disabled={next === undefined}
        onClick={() => next && paging.forward(next)}
      />
    </footer>
  );
}
