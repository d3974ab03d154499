import type { ReactNode } from 'react';
import { Icon, type IconName } from '../components/icon.tsx';

/** Decoration only: a type that is not listed, such as a plugin's, gets the plug. */
const LOOKS = new Map<string, [IconName, tone: string]>([
  ['http', ['globe', 'info']],
  ['grpc', ['globe', 'info']],
  ['parallel', ['parallel', 'purple']],
  ['sequence', ['sequence', 'purple']],
  ['switch', ['branch', 'warning']],
  ['foreach', ['loop', 'good']],
  ['loop', ['loop', 'good']],
  ['transform', ['swap', 'accent']],
  ['lookup', ['table', 'accent']],
  ['script', ['code', 'accent']],
  ['status', ['flag', 'bad']],
  ['call', ['workflow', 'info']],
  ['start', ['play', 'info']],
  ['task', ['person', 'warning']],
  ['cache', ['database', 'good']],
  ['state', ['database', 'warning']],
  ['publish', ['send', 'warning']],
  ['await', ['reply', 'warning']],
  ['signal', ['send', 'info']],
  ['wait', ['clock', 'plain']],
]);

export function toneOf(type: string): string {
  return LOOKS.get(type)?.[1] ?? 'plain';
}

export function StepTile({ type, icon }: { type: string; icon?: IconName }): ReactNode {
  return (
    <span className="tile" data-tone={toneOf(type)} title={type}>
      <Icon name={icon ?? LOOKS.get(type)?.[0] ?? 'plug'} />
    </span>
  );
}
