export interface InvalidParam {
  name: string;
  code: string;
  reason: string;
}

interface ProblemBody {
  code?: string;
  detail?: string;
  invalidParams?: InvalidParam[];
}

/** A request that failed. Status 0 means that no answer came. */
export class Problem extends Error {
  readonly status: number;
  /** The most specific code that the answer gives. */
  readonly code: string;
  readonly params: InvalidParam[];

  constructor(status: number, body = "") {
    const { code = "", detail = "", invalidParams = [] } = parseProblem(body);
    super(invalidParams[0]?.reason ?? detail);
    this.status = status;
    this.code = invalidParams[0]?.code ?? code;
    this.params = invalidParams;
  }

  /** Whether the gateway was out of reach, so that the same request may succeed later. */
  get outage(): boolean {
    return this.status === 0 || this.status === 408 || this.status >= 500;
  }
}

function parseProblem(body: string): ProblemBody {
  try {
    return { ...JSON.parse(body) };
  } catch {
    return {}; // An answer to HEAD, or a proxy's error page.
  }
}

/** Calls the JSON API. The path is relative to the page, which keeps any path prefix. */
export async function request<T>(token: string, method: string, path: string, body?: object): Promise<T> {
  let response: Response;
  let answer: string;
  try {
    response = await fetch(path, {
      method,
      cache: "no-store",
      headers: { Authorization: `Bearer ${token}`, ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(60_000),
    });
    answer = await response.text();
  } catch {
    throw new Problem(0);
  }
  if (!response.ok) throw new Problem(response.status, answer);
  return (answer ? JSON.parse(answer) : undefined) as T;
}

/** The token in a link of the form `…#token=…`. Browsers never send that part to a server. */
export function tokenInFragment(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get("token");
}

/** Whether text can travel in an Authorization header; fetch throws on text that cannot. */
export function isTokenShaped(text: string): boolean {
  return /^[\w.~+/=-]+$/.test(text);
}
