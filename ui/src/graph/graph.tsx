import '@xyflow/react/base.css';
import './graph.css';
import { Background, ReactFlow, ReactFlowProvider, useReactFlow, ViewportPortal } from '@xyflow/react';
import { type ReactNode, useMemo, useRef, useState } from 'react';
import { Button } from '../components/button.tsx';
import { SearchField } from '../components/search-field.tsx';
import { isWithin } from '../definition/paths.ts';
import { useEditing } from '../editor/editing.ts';
import { moveStep } from '../editor/step-actions.ts';
import { toneOf } from '../editor/step-tile.tsx';
import { GraphMap } from './graph-map.tsx';
import { pressKey } from './keys.ts';
import { type Drawing, layOut } from './layout.ts';
import { type GraphNode, nodesOf, nodeTypes } from './nodes.tsx';
import { useCamera } from './use-camera.ts';

/** Up to this many steps can be taken in at a glance, with no map or search. */
const FEW_STEPS = 12;
const DROP_RADIUS = 110;

export function Graph(): ReactNode {
  return (
    <ReactFlowProvider>
      <Canvas />
    </ReactFlowProvider>
  );
}

function Canvas(): ReactNode {
  const editing = useEditing();
  const { outline, isReadOnly } = editing;
  const flow = useReactFlow();
  const host = useRef<HTMLDivElement>(null);
  const drawing = useMemo(() => layOut(outline.top), [outline]);
  const camera = useCamera(host, drawing);
  const [drag, setDrag] = useState<{ node: GraphNode; gap?: Drawing['gaps'][number] }>();
  const resting = useMemo(() => nodesOf(drawing, isReadOnly), [drawing, isReadOnly]);
  const nodes = drag
    ? resting.map((node) => (node.id === drag.node.id ? { ...node, position: drag.node.position, zIndex: 1 } : node))
    : resting;
  const isLarge = outline.steps.length > FEW_STEPS;

  const gapUnder = (event: MouseEvent | TouchEvent, node: GraphNode): Drawing['gaps'][number] | undefined => {
    const { clientX = 0, clientY = 0 } = ('changedTouches' in event ? event.changedTouches[0] : event) ?? {};
    const pointer = flow.screenToFlowPosition({ x: clientX, y: clientY });
    const distance = ({ x, y }: { x: number; y: number }): number => Math.hypot(x - pointer.x, y - pointer.y);
    const isInsideItself = (path: Drawing['gaps'][number]['path']): boolean =>
      node.type === 'card' && path.length > node.data.step.path.length && isWithin(path, node.data.step.path);
    return drawing.gaps
      .filter((gap) => distance(gap) < DROP_RADIUS && !isInsideItself(gap.path))
      .sort((a, b) => distance(a) - distance(b))[0];
  };
  const drop = (event: MouseEvent | TouchEvent, node: GraphNode): void => {
    const gap = gapUnder(event, node);
    setDrag(undefined);
    if (gap && node.type === 'card') moveStep(editing, node.data.step, gap.path);
  };

  return (
    <div ref={host} className="canvas" data-dragging={drag !== undefined}>
      <ReactFlow
        aria-label="Graph. Arrow keys select a step, and with Alt they move it. Enter edits it, + adds one, Delete removes it."
        tabIndex={0}
        onKeyDown={(event) => pressKey(editing, event)}
        nodes={nodes}
        nodeTypes={nodeTypes}
        minZoom={0.01}
        maxZoom={1.5}
        panOnScroll
        onlyRenderVisibleElements
        disableKeyboardA11y
        nodesFocusable={false}
        nodesConnectable={false}
        selectNodesOnDrag={false}
        zoomOnDoubleClick={false}
        deleteKeyCode={null}
        selectionKeyCode={null}
        nodeDragThreshold={5}
        attributionPosition="bottom-center"
        onNodeDrag={(event, node) => setDrag({ node, gap: gapUnder(event, node) })}
        onNodeDragStop={drop}
      >
        <Background gap={18} />
        <ViewportPortal>
          <Backdrop drawing={drawing} />
          {drag?.gap && <div className="drop-mark" style={{ left: drag.gap.x, top: drag.gap.y }} />}
        </ViewportPortal>
      </ReactFlow>
      <div className="canvas-zoom card">
        <Button icon="minus" label="Zoom out" onClick={() => void flow.zoomOut()} />
        <Button icon="plus" label="Zoom in" onClick={() => void flow.zoomIn()} />
        <Button icon="fit" label="Fit to view" onClick={camera.fit} />
      </div>
      {isLarge && <GraphMap drawing={drawing} />}
      {isLarge && <StepFinder />}
    </div>
  );
}

/** What lies behind the cards: frames, wires and the labels of branches. */
function Backdrop({ drawing: { cards, labels, wires } }: { drawing: Drawing }): ReactNode {
  return (
    <div className="backdrop">
      {cards.map(
        ({ step, frame }) =>
          frame && (
            <div
              key={step.key}
              className="frame"
              data-tone={toneOf(step.type)}
              style={{ left: frame.x, top: frame.y, width: frame.width, height: frame.height }}
            />
          ),
      )}
      <svg aria-hidden="true">
        <path d={wires.flow} />
        <path d={wires.aside} className="aside" />
      </svg>
      {labels.map(({ text, x, y, width }) => (
        <code key={`${x} ${y}`} className="truncate" style={{ left: x, top: y, width }}>
          {text}
        </code>
      ))}
    </div>
  );
}

function StepFinder(): ReactNode {
  const { outline, select } = useEditing();
  const find = (text: string): void => {
    const wanted = text.toLowerCase();
    const matches = outline.steps.filter(({ id }) => id.toLowerCase().includes(wanted));
    const step = matches.find(({ id }) => id === text) ?? matches[0];
    if (step && text) select(step.path);
  };
  return (
    <div className="canvas-finder">
      <SearchField label="Find a step" onChange={find} />
    </div>
  );
}
