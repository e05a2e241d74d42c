import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { initWasm, Resvg } from '@resvg/resvg-wasm';

/** Twice the size of the SVG, for dense screens, unless that passes a limit. */
const ZOOM = 2;
const MAX_SIDE = 8000;
const MAX_PIXELS = 16_000_000;

const FONTS = ['400Regular/Arimo_400Regular.ttf', '700Bold/Arimo_700Bold.ttf'];

const read = (file: string): Promise<Uint8Array> => readFile(createRequire(import.meta.url).resolve(file));

async function load(): Promise<Uint8Array[]> {
  await initWasm(read('@resvg/resvg-wasm/index_bg.wasm'));
  return Promise.all(FONTS.map((file) => read(`@expo-google-fonts/arimo/${file}`)));
}

let loaded: Promise<Uint8Array[]> | undefined;

export async function rasterize(svg: string): Promise<Uint8Array> {
  const fontBuffers = await (loaded ??= load());
  const unscaled = new Resvg(svg);
  const { width, height } = unscaled;
  unscaled.free();
  const zoom = Math.min(ZOOM, MAX_SIDE / Math.max(width, height), Math.sqrt(MAX_PIXELS / (width * height)));
  const scaled = new Resvg(svg, { font: { fontBuffers }, fitTo: { mode: 'zoom', value: zoom }, background: 'white' });
  const image = scaled.render();
  const png = image.asPng();
  image.free();
  scaled.free();
  return png;
}
