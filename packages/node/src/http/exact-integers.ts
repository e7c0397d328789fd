import { ApiError, type FailedRequest } from '@kubeactor/core';

// Kubernetes stores 64-bit integers, and JavaScript rounds those past 2^53 as it parses them. A write that
// sends back a list that it has read would then alter other writers' values, so their digits are restored.

const MAY_BE_ROUNDED = /[:,[]-?\d{16,19}[,\]}]/;
/** A string, to be passed over, or a number. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

function isUnsafeInteger(token: string): boolean {
  return /^-?\d{16,19}$/.test(token) && !Number.isSafeInteger(Number(token));
}

export function hasUnsafeInteger(json: string): boolean {
  return MAY_BE_ROUNDED.test(json) && (json.match(TOKEN) ?? []).some(isUnsafeInteger);
}

function pathTo(number: number, value: unknown, path = ''): string | undefined {
  if (value === number) return path;
  if (typeof value !== 'object' || value === null) return undefined;
  return Object.entries(value)
    .map(([key, child]) => pathTo(number, child, Array.isArray(value) ? `${path}[${key}]` : `${path}.${key}`))
    .find((found) => found !== undefined);
}

/** A request's JSON, with each integer that is the rounding of one in the stored object's JSON spelt as it is there. */
export function withStoredIntegers(request: FailedRequest, json: string, storedJson: string): string {
  const stored = [...new Set(storedJson.match(TOKEN)?.filter(isUnsafeInteger))];
  return json.replace(TOKEN, (token) => {
    if (!isUnsafeInteger(token)) return token;
    const [exact = token, other] = stored.filter((each) => Number(each) === Number(token));
    if (other === undefined) return exact;
    const field = pathTo(Number(token), JSON.parse(json))?.slice(1) ?? '';
    throw new ApiError(request, {
      code: 400,
      reason: 'BadRequest',
      message: `${field} holds an integer past 2^53 that JavaScript cannot tell from another in the object, so the write could alter it`,
      details: { causes: [{ field }] },
    });
  });
}
