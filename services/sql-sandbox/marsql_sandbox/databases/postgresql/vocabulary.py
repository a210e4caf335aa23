"""PostgreSQL's functions, types and operators, and those of common extensions."""

from marsql_core.sql.dialect import word_set
from marsql_sandbox.worker.guard.base import any_of
from marsql_sandbox.worker.guard.vocabulary import (
    COMMON_FUNCTIONS,
    SPATIAL_FUNCTIONS,
    STANDARD_TYPES,
)

SHARED_WITH_DUCKDB = word_set("""
    acosh age any_value array_agg array_append array_cat array_length array_position array_prepend
    array_to_json array_to_string asinh atanh bool_and bool_or cardinality cbrt chr corr cosh
    covar_pop covar_samp date_part date_trunc decode encode factorial gcd gen_random_uuid
    generate_series generate_subscripts ilike isfinite json_array_length json_each json_extract_path
    json_extract_path_text lcm make_date make_time make_timestamp make_timestamptz mode overlaps
    percentile_cont percentile_disc random regexp_matches regexp_split_to_array
    regexp_split_to_table regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx
    regr_sxy regr_syy repeatable row_to_json sha256 sinh split_part starts_with string_agg
    string_to_array strpos tanh timestamptz timezone to_hex to_json to_timestamp translate trunc
    unnest bernoulli system
    current_database current_schema enum_first enum_last enum_range get_bit json_strip_nulls
    overlay pg_size_pretty pg_typeof set_bit transaction_timestamp uuid_extract_timestamp uuidv4
    uuidv7
""")
_POSTGRESQL = word_set("""
    array_dims array_lower array_ndims array_positions array_remove array_replace array_upper btrim
    clock_timestamp date_bin daterange every float4 float8 initcap int4 int4range int8 int8range
    json_agg json_array_elements json_array_elements_text json_build_array json_build_object
    json_each_text json_object_agg json_object_keys json_strip_nulls json_to_record
    json_to_recordset json_typeof jsonb_agg jsonb_array_elements jsonb_array_elements_text
    jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text
    jsonb_extract_path jsonb_extract_path_text jsonb_object_agg jsonb_object_keys jsonb_path_exists
    jsonb_path_query jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set
    jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof justify_days justify_hours
    justify_interval make_interval num_nonnulls num_nulls numrange overlay pg_sleep pg_typeof
    phraseto_tsquery plainto_tsquery quote_ident quote_literal regexp_count regexp_instr regexp_like
    regexp_match regexp_substr scale statement_timestamp string_to_table text to_char to_date
    to_jsonb to_number to_tsquery to_tsvector transaction_timestamp trim_scale ts_headline ts_rank
    ts_rank_cd tsrange tstzrange websearch_to_tsquery width_bucket
    acosd asind atan2d atand cosd cotd sind tand erf erfc min_scale random_normal bool int2 money
    casefold convert convert_from convert_to get_byte normalize parse_ident quote_nullable set_byte
    sha224 sha384 sha512 to_ascii to_bin to_oct unistr pg_column_size timeofday date_add
    date_subtract array_fill array_reverse array_sample array_shuffle array_sort trim_array
    datemultirange int4multirange int8multirange isempty lower_inc lower_inf multirange
    nummultirange range_agg range_intersect_agg range_merge tsmultirange tstzmultirange upper_inc
    upper_inf abbrev broadcast cidr family host hostmask inet inet_merge inet_same_family macaddr
    macaddr8 macaddr8_set7bit masklen netmask network set_masklen area bound_box box center circle
    diagonal diameter height isclosed isopen line lseg npoints path pclose point polygon popen
    radius slope width array_to_tsvector json_to_tsvector jsonb_to_tsvector numnode querytree
    setweight strip ts_delete ts_filter ts_lexize tsquery_phrase tsvector_to_array json
    json_arrayagg json_exists json_objectagg json_populate_record json_populate_recordset json_query
    json_scalar json_serialize json_table json_value jsonb_contains jsonb_exists jsonb_exists_all
    jsonb_exists_any jsonb_insert jsonb_object jsonb_path_exists_tz jsonb_path_match
    jsonb_path_match_tz jsonb_path_query_array_tz jsonb_path_query_first_tz jsonb_path_query_tz
    jsonb_populate_record jsonb_populate_recordset jsonb_set_lax xml_is_well_formed
    xml_is_well_formed_content xml_is_well_formed_document xmlagg xmlattributes xmlcomment xmlconcat
    xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable xpath
    xpath_exists cash_words hashtext hashtextextended interval numeric time timestamp timetz
""")
# The common ones of the extensions that come with PostgreSQL, and of pgvector.
_POSTGRESQL_EXTENSIONS = word_set("""
    show_trgm similarity strict_word_similarity word_similarity dmetaphone dmetaphone_alt
    levenshtein levenshtein_less_equal metaphone soundex unaccent akeys avals hstore hstore_to_array
    hstore_to_json hstore_to_json_loose hstore_to_jsonb hstore_to_jsonb_loose skeys svals nlevel
    subltree subpath cosine_distance inner_product l2_distance vector_dims difference each
    exist defined slice digest uuid_generate_v4 uuid_generate_v5 earth_distance ll_to_earth
""")
_POSTGIS = word_set("st_covers st_distancesphere st_dwithin st_makepoint st_point st_setsrid")
FUNCTIONS = COMMON_FUNCTIONS.union(
    SHARED_WITH_DUCKDB, _POSTGRESQL, _POSTGRESQL_EXTENSIONS, SPATIAL_FUNCTIONS, _POSTGIS
)
UNSAFE_FUNCTIONS = any_of(r"""
    nextval setval setseed set_config set_limit txid_current pg_current_xact_id
    pg_(try_)?advisory_.* pg_notify pg_(cancel|terminate)_backend pg_reload_conf pg_promote
    pg_(read|ls|file|logdir|log|logical|replication|rotate|switch|backup|wal_replay)_.*
    pg_(create|copy|drop|import|export|restore|clear|truncate|sync)_.* pg_(start|stop)_backup
    pg_stat_(file|reset.*|statements_reset) pg_(current_logfile|prewarm|nextoid) pg_control_.*
    lo_(creat|create|import|export|unlink|open|put|get|from_bytea|truncate.*) loread lowrite
    dblink.* postgres_fdw_.* (query|cursor|table|schema|database)_to_xml.* ts_stat ts_rewrite
    crosstab[234]? connectby xpath_table brin_(de)?summarize_.* gin_clean_pending_list
    heap_force_.* autoprewarm_.* binary_upgrade_.* http(_(get|post|put|patch|delete|head))?
    load_extension
""")
TYPES = STANDARD_TYPES | word_set("""
    box cidr circle datemultirange daterange inet int4multirange int4range int8multirange
    int8range jsonb jsonpath line lseg macaddr macaddr8 money name nummultirange numrange path
    national nchar point polygon regconfig tsmultirange tsquery tsrange tstzmultirange tstzrange
    tsvector varbit xml
""")
EXTENSION_TYPES = word_set("citext geography geometry hstore lquery ltree vector")
"""Without the extension, a table can have such a name."""
OPERATORS = word_set("""
    + - * / % ^ < > = <= >= <> != => |/ ||/ @ & | # ~ << >> || ! !! ~* !~ !~* ~~ ~~* !~~ !~~* ^@ ~<~
    ~<=~ ~>~ ~>=~ @@ @@@ @> <@ && &< &> -|- <<= >>= <-> @-@ ## <<| |>> &<| |&> <^ >^ ?# ?- ?| ?-|
    ?|| ~= -> ->> #> #>> ? ?& #- @? *= *<> *< *<= *> *>=
    <% %> <<% %>> <<-> <->> <<<-> <->>> %% %# #= ?@> ?<@ ?~ ?@ <=> <#> <+> &&&
""")
"""PostgreSQL's, then those of pg_trgm, hstore, ltree, pgvector and PostGIS."""
