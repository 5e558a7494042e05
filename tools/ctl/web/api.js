// What tessera-ctl serves: the messages of inspector.proto, as far as the page uses them.

/**
 * @typedef {{
 *   id: number, label: string, pid: number, weight: number, charged_bytes: number,
 *   waiting_bytes: number, mip_bias: number, hits: number, misses: number,
 *   latency: {median_seconds: number, p99_seconds: number}
 * }} Client
 * @typedef {{id: number, format: string, edge: number, state: string}} Atlas
 * @typedef {{
 *   version: string, device: string, policy: string, pid: number, uptime_seconds: number,
 *   budget_bytes: number, pool_bytes: number, resident_pages: number, textures: number,
 *   hits: number, misses: number, uploads: number, reuploads: number, uploaded_bytes: number,
 *   merged_bytes: number, saved_bytes: number, evictions: number, results: Record<string, number>,
 *   whole_textures: number, whole_texture_bytes: number,
 *   clients: Client[], atlases: Atlas[], advice: string[]
 * }} Status
 * @typedef {{id: number, uses: string[], clients: number[], ages_ms: number[]}} AtlasSlots
 * @typedef {{stride: number, atlases: AtlasSlots[]}} Slots
 * @typedef {{
 *   id: number, name: string, width: number, height: number, mips: number, page_size: number,
 *   formats: string[], pages: number, resident_pages: number
 * }} Texture
 * @typedef {{
 *   mip: number, x: number, y: number, state: string, request: number, wanted_by: string[],
 *   slots: {atlas: number, slot: number, generation: number}[], age_seconds: number
 * }} Page
 * @typedef {{answer: string, pages: Page[]}} Explanation
 * @typedef {{color: string, label: string}} Swatch
 * @typedef {{u0: number, v0: number, u1: number, v1: number}} Region
 * @typedef {Record<string, string | number>} Query
 */

/** @type {(name: string, query?: Query) => Promise<Response>} */
const get = async (name, query = {}) => {
  const parameters = Object.entries(query).map(([key, value]) => [key, String(value)]);
  const response = await fetch(`api/${name}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(await response.text());
  return response;
};

/** @type {() => Promise<Status>} */
export const getStatus = async () => (await get('status')).json();

/** @type {() => Promise<Slots>} */
export const getSlots = async () => (await get('slots')).json();

/** @type {() => Promise<Swatch[]>} */
export const getLegend = async () => (await get('legend')).json();

/** @type {(filter: string) => Promise<{textures: Texture[]}>} */
export const getTextures = async (filter) => (await get('textures', {filter})).json();

/** @type {(texture: number, place: {u: number, v: number}) => Promise<Explanation>} */
export const explain = async (texture, place) => (await get('explain', {texture, ...place})).json();

/** @type {(view: Region & {texture: number, width: number, height: number, mip: string}) => Promise<ImageBitmap>} */
export const getMap = async (view) => createImageBitmap(await (await get('map', view)).blob());
