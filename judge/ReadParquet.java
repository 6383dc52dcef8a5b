import java.io.File;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat;
import org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe;
import org.apache.hadoop.hive.serde2.SerDeUtils;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;

/** Prints a Parquet file as Hive reads it, a row of JSON on each line. Takes its path, column names and types. */
public class ReadParquet {
  public static void main(String[] arguments) throws Exception {
    var job = new JobConf();
    var table = new Properties();
    table.setProperty("columns", arguments[1]);
    table.setProperty("columns.types", arguments[2]);
    table.forEach((key, value) -> job.set((String) key, (String) value));
    var serde = new ParquetHiveSerDe();
    serde.initialize(job, table, null);

    var file = new File(arguments[0]);
    var split = new FileSplit(new Path(file.toURI()), 0, file.length(), new String[0]);
    var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    try (var reader = new MapredParquetInputFormat().getRecordReader(split, job, Reporter.NULL)) {
      var row = reader.createValue();
      while (reader.next(null, row)) {
        out.println(SerDeUtils.getJSONString(serde.deserialize(row), serde.getObjectInspector()));
      }
    }
  }
}
