package snowflake

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachPolicyAndTagShowsInTheDDL(t *testing.T) {
	for _, text := range []string{
		"create or replace TABLE T (\n\tA NUMBER(38,4) NOT NULL WITH MASKING POLICY #unknown_policy COMMENT 'x'\n);",
		"create or replace TABLE T (\n\tA VARCHAR(9) COMMENT 'it''s C:\\\\',\n\t\"B\"\"\" DATE WITH MASKING POLICY GOV.RULES.\"hide\" USING (A)\n);",
		"create or replace TABLE T (\n\tA DATE WITH PROJECTION POLICY #UNKNOWN_POLICY\n);",
		"create or replace TABLE T (\n\tA DATE WITH TAG (GOV.TAGS.PII='yes')\n);",
		"create or replace TABLE T (\n\tA DATE,\n\tB DATE AS (A + 1)\n) WITH ROW ACCESS POLICY GOV.RULES.MINE ON (A)\n;",
		"create or replace TRANSIENT TABLE T cluster by (A)(\n\tA DATE\n) WITH TAG (UNKNOWN_TAG='UNKNOWN_VALUE')\n;",
		"create or replace TABLE T (\n\tA DATE\n)WITH STORAGE LIFECYCLE POLICY GOV.RULES.OLD ON (A);",
		"create or replace TABLE T (\n\tA DATE\n) JOIN POLICY GOV.RULES.J;",
		"create or replace view V(\n\tA\n) with aggregation policy #unknown_policy\n as select 1 a;",
		"create or replace secure view V(\n\tA WITH TAG (#UNKNOWN_TAG='x')\n) as select 1 a;",
		"create view V /* as it's */ (A) -- as\n COMMENT=' as ' WITH ROW ACCESS POLICY #unknown_policy as select 1;",
	} {
		require.True(t, parseDDL(text).hasPolicyOrTag, text)
	}
}

func TestWordsAreNoPolicy(t *testing.T) {
	for text, want := range map[string]ddl{
		"create or replace TABLE TAG (\n\tTAG DATE,\n\tPOLICY DATE,\n\tTRANSIENT DATE\n);": {columns: []string{"TAG", "POLICY", "TRANSIENT"}},
		`create or replace TRANSIENT TABLE " WITH TAG " ("x WITH MASKING POLICY #unknown_policy" NUMBER(5,0) DEFAULT 'WITH TAG (a=''b'')')` +
			` COMMENT='WITH ROW ACCESS POLICY #unknown_policy';`: {isTransient: true, columns: []string{"x WITH MASKING POLICY #unknown_policy"}},
		"create or replace view SECURE(\n\tMASKING,\n\tPOLICY COMMENT 'a, b'\n) as with tag as (select 1 a) select a masking, row access policy from tag;\n": {
			columns: []string{"MASKING", "POLICY"}, query: "with tag as (select 1 a) select a masking, row access policy from tag",
		},
		"create or replace secure view TAG(\n\tA\n) as (select '#unknown_policy;' a);": {isSecure: true, columns: []string{"A"}, query: "(select '#unknown_policy;' a)"},
	} {
		require.Equal(t, want, *parseDDL(text), text)
	}
}
