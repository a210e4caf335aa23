"""The types that engines share, and their functions that compute from their arguments alone.

Any other function might read a table or the catalogue. Each dialect has its own list, since a name
that one engine builds in is free for a user's function on another.
"""

from marsql_core.sql.dialect import word_set

UNIVERSAL_FUNCTIONS = word_set("""
    abs acos asin atan atan2 avg cast ceil ceiling coalesce concat concat_ws cos count cume_dist
    date degrees dense_rank exp first_value floor format lag last_value lead length ln log log10
    lower ltrim max min mod nth_value ntile nullif octet_length percent_rank pi pow power radians
    rank replace round row_number rtrim sign sin sqrt substr substring sum tan trim upper
    json_array json_object
""")
COMMON_FUNCTIONS = UNIVERSAL_FUNCTIONS | word_set("""
    ascii bit_and bit_length bit_or bit_xor char_length character_length cot current_date
    current_time current_timestamp extract greatest least left localtime localtimestamp lpad md5 now
    position regexp_replace repeat reverse right rpad stddev stddev_pop stddev_samp var_pop var_samp
    variance bit_count version
""")
# Those that PostGIS and MySQL share.
SPATIAL_FUNCTIONS = word_set("""
    st_area st_asbinary st_asgeojson st_astext st_buffer st_centroid st_contains st_convexhull
    st_crosses st_difference st_dimension st_disjoint st_distance st_endpoint st_envelope st_equals
    st_geohash st_geometryn st_geometrytype st_geomfromgeojson st_geomfromtext st_geomfromwkb
    st_intersection st_intersects st_isempty st_isvalid st_length st_numgeometries st_numpoints
    st_overlaps st_pointfromtext st_pointn st_simplify st_srid st_startpoint st_touches st_transform
    st_union st_within st_x st_y st_exteriorring st_isclosed st_issimple st_symdifference
""")


STANDARD_TYPES = word_set("""
    bigint bit bool boolean bpchar bytea char character date dec decimal double float float4 float8
    int int2 int4 int8 integer interval json numeric oid real smallint text time timestamp
    timestamptz timetz uuid varchar
""")
