// The list of textures, from which one is chosen for the map.
import {getTextures} from './api.js';
import {count, element, fill, find} from './dom.js';
import {TextureMap} from './map.js';

/** @typedef {import('./api.js').Texture} Texture */

const filter = find('filter', HTMLInputElement);

/** @type {TextureMap | undefined} */
let map;
/**
 * Kept from one update to the next, so that a click or the focus is not lost.
 * @type {Map<string, HTMLElement>}
 */
let buttons = new Map();

/**
 * A number alone can pass to another texture.
 * @type {(texture: Texture) => string}
 */
const keyOf = ({id, name, width, height, mips, page_size}) => [id, width, height, mips, page_size, name].join();

/** @type {(texture: Texture | undefined) => void} */
const choose = (texture) => {
  if (map) map.close();
  map = texture && new TextureMap(texture);
};

const markChosen = () => {
  for (const [key, button] of buttons) {
    button.setAttribute('aria-pressed', String(map !== undefined && key === keyOf(map.texture)));
  }
};

/** @type {(texture: Texture) => HTMLElement} */
const buttonFor = (texture) => {
  const name = texture.name.slice(texture.name.lastIndexOf('/') + 1) || `Private texture ${texture.id}`;
  const size = `${count(texture.width)} × ${count(texture.height)}`;
  const button = buttons.get(keyOf(texture)) || element('button', '',
      element('span', 'name', name),
      element('span', 'muted name', `${size} · ${texture.formats.join(', ')}`),
      element('span', 'muted name'));
  button.children[2].textContent = `${count(texture.resident_pages)} of ${count(texture.pages)} pages resident`;
  button.title = `Texture ${texture.id} ${texture.name}`;
  button.onclick = () => {
    choose(texture);
    markChosen();
    if (map) map.refresh();
  };
  return button;
};

/** @type {(open: number) => Promise<void>} */
export const updateTextures = async (open) => {
  const {textures} = await getTextures(filter.value);
  const [fullest] = textures;
  const keys = [...buttons.keys()].join();
  buttons = new Map(textures.sort((a, b) => a.id - b.id).map((texture) => [keyOf(texture), buttonFor(texture)]));
  if (keys !== [...buttons.keys()].join()) fill('textures', ...buttons.values());
  const whole = textures.length >= open;
  fill('textures-note', open === 0 ? 'No texture is open.' :
      whole ? '' : `${textures.length} of ${count(open)}, those with the most resident pages`);
  if (!map || (whole && !buttons.has(keyOf(map.texture)))) choose(fullest);
  markChosen();
  if (map) await map.refresh();
};

TextureMap.clear();
