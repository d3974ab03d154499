import { useReactFlow, useViewport, useViewportStore } from '@xyflow/react';
import { type PointerEvent, type ReactNode, useMemo } from 'react';
import { toneOf } from '../editor/step-tile.tsx';
import type { Drawing } from './layout.ts';

const MARGIN = 40;

/** The whole drawing, stretched to fill a small box: to scale, a long workflow would be too thin to see. */
export function GraphMap({ drawing }: { drawing: Drawing }): ReactNode {
  const flow = useReactFlow();
  const { x, y, zoom } = useViewport();
  const [paneWidth, paneHeight] = [useViewportStore(({ width }) => width), useViewportStore(({ height }) => height)];
  const height = drawing.height + 2 * MARGIN;
  const cards = useMemo(
    () => drawing.cards.map(({ step, box }) => <rect key={step.key} data-tone={toneOf(step.type)} {...box} />),
    [drawing],
  );
  const follow = ({ currentTarget, pointerId, type, clientX, clientY }: PointerEvent): void => {
    if (type === 'pointerdown') currentTarget.setPointerCapture(pointerId);
    else if (!currentTarget.hasPointerCapture(pointerId)) return;
    const map = currentTarget.getBoundingClientRect();
    const across = ((clientX - map.x) / map.width) * drawing.width;
    flow.setCenter(across, ((clientY - map.y) / map.height) * height - MARGIN, { zoom });
  };
  return (
    <svg
      className="canvas-map card"
      role="img"
      aria-label="Map of the workflow"
      viewBox={`0 ${-MARGIN} ${drawing.width} ${height}`}
      preserveAspectRatio="none"
      onPointerDown={follow}
      onPointerMove={follow}
    >
      {cards}
      <rect className="in-view" x={-x / zoom} y={-y / zoom} width={paneWidth / zoom} height={paneHeight / zoom} />
    </svg>
  );
}
