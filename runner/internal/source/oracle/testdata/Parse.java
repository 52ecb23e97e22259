import java.nio.charset.StandardCharsets;
import oracle.dbtools.parser.plsql.SyntaxError;

/** Reads statements with a NUL between them, and prints those that the parser of SQLcl refuses in the same way. */
class Parse {
    public static void main(String[] args) throws Exception {
        for (String statement : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\0")) {
            if (SyntaxError.checkSyntax(statement + ";", new String[] {"sql_statement"}) != null) {
                System.out.write((statement + "\0").getBytes(StandardCharsets.UTF_8));
            }
        }
        System.out.flush();
    }
}
