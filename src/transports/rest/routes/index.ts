import type { BridgeService } from '../../../service/service.ts';
import type { BuiltInRoute } from '../route.ts';
import { apiDocsRoutes } from './api-docs.ts';
import { draftRoutes } from './drafts.ts';
import { mcpRoutes } from './mcp.ts';
import { monitoringRoutes } from './monitoring.ts';
import { runRoutes } from './runs.ts';
import { scheduleRoutes } from './schedules.ts';
import { sessionRoutes } from './session.ts';
import { signalRoutes } from './signals.ts';
import { stateRoutes } from './state.ts';
import { taskRoutes } from './tasks.ts';
import { tenantRoutes } from './tenants.ts';
import { transformRoutes } from './transform.ts';
import { uiRoutes } from './ui.ts';
import { workflowRoutes } from './workflows.ts';

export function builtInRoutes(service: BridgeService): BuiltInRoute[] {
  return [
    ...workflowRoutes(service),
    ...draftRoutes(service),
    ...runRoutes(service),
    ...taskRoutes(service),
    ...signalRoutes(service),
    ...stateRoutes(service),
    ...scheduleRoutes(service),
    ...tenantRoutes(service),
    ...apiDocsRoutes(service),
    ...mcpRoutes(service),
    ...transformRoutes(service),
    ...sessionRoutes(service),
    ...monitoringRoutes(service),
    ...uiRoutes(),
  ];
}
