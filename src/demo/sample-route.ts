export interface Call {
  /** What the route's pattern captured. */
  id: string;
  query: URLSearchParams;
  body: Record<string, unknown>;
  key: string;
  authorization: string;
}

export type Answer = [status: number, body: unknown];

/** The pattern is matched against the method and the path, such as `GET /shop/orders`. */
export type SampleRoute = [pattern: RegExp, answer: (call: Call) => Answer];
