#undef ARRAY
#undef CONST_ARRAY
#undef CHECK_SIZE

#ifdef __cplusplus
} // namespace stipple::shader
#endif
