SELECT enum_range(NULL::{{ type }}) AS values
