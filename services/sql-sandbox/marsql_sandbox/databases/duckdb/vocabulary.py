"""DuckDB's functions and types."""

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.postgresql.vocabulary import SHARED_WITH_DUCKDB
from marsql_sandbox.worker.guard.base import any_of
from marsql_sandbox.worker.guard.vocabulary import COMMON_FUNCTIONS, STANDARD_TYPES

_DUCKDB = word_set("""
    approx_count_distinct approx_quantile arg_max arg_min argmax argmin array_contains century
    columns contains count_if count_star countif date_add date_diff date_sub datediff datepart
    datetrunc day dayname dayofmonth dayofweek dayofyear decade ends_with entropy epoch epoch_ms
    exclude first flatten geomean group_concat hash hex histogram hour if ifnull instr isinf isnan
    isodow isoyear jaro_winkler_similarity json json_contains json_extract json_extract_string
    json_group_array json_group_object json_keys json_tree json_type json_valid kurtosis last
    last_day lcase len levenshtein list list_avg list_concat list_contains list_distinct
    list_extract list_filter list_max list_min list_position list_reduce list_slice list_sort
    list_sum list_transform list_unique list_value listagg log2 mad map map_extract map_keys
    map_values max_by mean median min_by minute month monthname pivot prefix printf product qualify
    quantile quantile_cont quantile_disc quarter range regexp_extract regexp_extract_all
    regexp_full_match rename second skewness split str_split strftime string_split strip_accents
    strptime struct struct_extract struct_pack suffix time_bucket to_days to_hours to_minutes
    to_months to_seconds to_years today try try_cast try_strptime typeof ucase unicode unpivot uuid
    week weekday weekofyear year yearweek
    approx_top_k arbitrary arg_max_null arg_min_null bitstring_agg favg fill fsum geometric_mean
    grouping_id histogram_exact kahan_sum kurtosis_pop rank_dense reservoir_quantile sem sumkahan
    wavg weighted_avg add binom divide equi_width_bins even fdiv fmod gamma greatest_common_divisor
    least_common_multiple lgamma multiply nextafter round_even roundbankers signbit subtract
    bar base64 bin bit_position bitstring damerau_levenshtein editdist3 format_bytes
    formatreadabledecimalsize formatreadablesize from_base64 from_binary from_hex hamming
    ilike_escape jaccard jaro_similarity left_grapheme length_grapheme like_escape md5_number
    mismatches nfc_normalize not_ilike_escape not_like_escape ord parse_dirname parse_dirpath
    parse_filename parse_path regexp_escape right_grapheme sha1 str_split_regex string_split_regex
    strlen substring_grapheme to_base to_base64 to_binary unbin unhex url_decode url_encode ago
    current_localtime current_localtimestamp datesub days_in_month epoch_ns epoch_us era
    get_current_time get_current_timestamp julian make_timestamp_ms make_timestamp_ns microsecond
    millennium millisecond nanosecond timezone_hour timezone_minute to_centuries to_decades
    to_microseconds to_millennia to_milliseconds to_quarters to_weeks aggregate apply array_aggr
    array_aggregate array_apply array_concat array_cosine_distance array_cosine_similarity
    array_cross_product array_distance array_distinct array_dot_product array_extract array_filter
    array_grade_up array_has array_has_all array_has_any array_indexof array_inner_product
    array_intersect array_negative_inner_product array_pop_back array_pop_front array_push_back
    array_push_front array_reduce array_resize array_reverse array_reverse_sort array_select
    array_slice array_sort array_transform array_unique array_value array_where array_zip grade_up
    list_aggr list_aggregate list_any_value list_append list_apply list_approx_count_distinct
    list_bit_and list_bit_or list_bit_xor list_bool_and list_bool_or list_cat list_cosine_distance
    list_cosine_similarity list_count list_distance list_dot_product list_element list_entropy
    list_first list_grade_up list_has list_has_all list_has_any list_histogram list_indexof
    list_inner_product list_intersect list_kurtosis list_last list_mad list_median list_mode
    list_negative_inner_product list_pack list_prepend list_product list_resize list_reverse
    list_reverse_sort list_select list_sem list_skewness list_stddev_pop list_stddev_samp
    list_string_agg list_var_pop list_var_samp list_where list_zip reduce element_at map_concat
    map_contains map_contains_entry map_contains_value map_entries map_extract_value
    map_from_entries struct_concat struct_contains struct_extract_at struct_insert struct_keys
    struct_position struct_update struct_values union_extract union_tag union_value enum enum_code
    enum_range_boundary from_json from_json_strict json_exists json_group_structure json_insert
    json_merge_patch json_pretty json_quote json_remove json_replace json_set json_structure
    json_transform json_transform_strict json_value variant_extract variant_typeof alias
    can_cast_implicitly cast_to_type constant_or_null error repeat_row switch unpack
    uuid_extract_version md5_number_lower md5_number_upper
""")
FUNCTIONS = COMMON_FUNCTIONS | SHARED_WITH_DUCKDB | _DUCKDB
UNSAFE_FUNCTIONS = any_of(r"""
    nextval setval setseed getenv write_log (force_)?checkpoint query query_table
    json_execute_serialized_sql json_serialize_plan sniff_csv read_.* parquet_.* .*_scan
    (enable|disable)_(logging|profiling) truncate_duckdb_logs load_extension
""")
TYPES = STANDARD_TYPES | word_set("""
    bignum binary bitstring blob datetime enum geometry hugeint int1 int16 int32 int64 int128
    logical long map nchar nvarchar short signed string struct time_ns timestamp_ms timestamp_ns
    timestamp_s tinyint ubigint uhugeint uint8 uint16 uint32 uint64 uint128 uinteger union
    usmallint utinyint varbinary variant
""")
