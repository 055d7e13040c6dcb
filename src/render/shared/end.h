#undef ARRAY
#undef CONST_ARRAY
#undef CHECK_SIZE

#ifdef __cplusplus
} // namespace stipple::inline render::shader
#endif
