# A benchmark name, a file of triples, a list of RDF files ([a.ttl,b.ttl]), a directory of train, valid and test files,
# or related tables: a directory, a workbook or a SQLite file.
source: kinship
# The columns of head, relation and tail, if they cannot be detected: their order ([head, tail, relation], with _ for a
# column to skip), their three headers ([Employee, Link, Other]), or their three 1-based positions.
# One or two more items name the column of a date, or the columns of start and end.
# With `key`, it lists the columns to read instead.
columns: null
# The sheet of a workbook; null selects the one with the longest table.
sheet: null
# The key column of a table with one record per row. Every other column is a relation and an entity type.
key: null
# The keys and column roles of related tables, as `reasoner inspect DATA --schema` prints them. null infers them;
# auto does too, and reads any directory or workbook as related tables.
schema: null
# With `key`: the delimiter between several values in one cell, such as ";". \n is a line break.
separator: null
# With `key`: the case-insensitive markers of a missing value. NULL and spreadsheet errors always are.
blanks: ["?"]
# Relations to exclude.
exclude: []
# With RDF: learn from rdfs:subClassOf and existential restrictions as facts.
hierarchy: false
# A file, or a list of files, with a row for each entity: its id, and any of label, type, description, numbers and dates.
nodes: null
# A file of id and label for relations.
relations: null
# A file of two columns, entity and type. An entity with several types has several rows.
types: null
# The fractions of the triples held out for validation and for testing, if the source has no such split.
valid: 0.1
test: 0.1
# Years are merged into time bins of at least this many mentions. null is 500, or what gives about 50 to 200 bins.
bin: null
# The fraction of true triples that the graph lacks, which calibration corrects for. null estimates it for each relation.
missing: null
