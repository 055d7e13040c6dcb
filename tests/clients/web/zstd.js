// PlayCanvas asks the application for a Zstandard decoder, and its package has none. three.js ships one.
window.ZstdDecoderModule = async () => {
  const { ZSTDDecoder } = await import("three/addons/libs/zstddec.module.js");
  const decoder = new ZSTDDecoder();
  await decoder.init();
  return { decompress: (bytes, size) => decoder.decode(bytes, size) };
};
