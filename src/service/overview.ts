import { hostname } from 'node:os';
import { type Caller, permit } from '../access/caller.ts';
import type { Store } from '../store/store.ts';
import type { Activity, ActivityReport } from '../telemetry/activity.ts';
import type { TenantDirectory } from '../tenants/tenant-directory.ts';
import type { OpenBreaker } from '../upstream/breaker.ts';
import type { UpstreamClient } from '../upstream/upstream.ts';

/** All of it is about the instance that answers. */
export interface Overview extends ActivityReport {
  /** Its host name, and whether other instances may be sharing its store and the calls. */
  instance: string;
  isShared: boolean;
  breakers: (OpenBreaker & { tenant?: string })[];
}

export interface OverviewParts {
  activity: Pick<Activity, 'report'>;
  upstream: Pick<UpstreamClient, 'openBreakers'>;
  tenants: Pick<TenantDirectory, 'all'>;
  store: Pick<Store, 'isShared'>;
}

export function overview(caller: Caller, { activity, upstream, tenants, store }: OverviewParts): Overview {
  permit(caller, 'view');
  const ofTenants = tenants
    .all()
    .flatMap(({ id, life }) => life.upstream.openBreakers().map((breaker) => ({ ...breaker, tenant: id })));
  return {
    instance: hostname(),
    isShared: store.isShared,
    breakers: [...upstream.openBreakers(), ...ofTenants],
    ...activity.report(),
  };
}
