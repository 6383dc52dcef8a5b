import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Properties;
import java.util.TimeZone;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe;
import org.apache.hadoop.hive.serde2.typeinfo.StructTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.TextInputFormat;

/**
 * Real Hive as an oracle. Each line of input is a case as testdata/README.md describes it. Each
 * line of output is that case with what Hive read, and what it wrote from that.
 */
public final class Judge {
  private static final ObjectMapper JSON = JsonMapper.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  private final JobConf defaults = new JobConf(false);
  private final java.nio.file.Path folder;

  private Judge(java.nio.file.Path folder) {
    this.folder = folder;
    defaults.set("fs.file.impl", PlainFiles.class.getName());
  }

  /** Writes no checksum files, and does not start a `chmod` for each file. */
  public static final class PlainFiles extends RawLocalFileSystem {
    @Override
    public void setPermission(Path path, FsPermission permission) {}
  }

  public static void main(String[] arguments) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.OFF);
    var judge = new Judge(Files.createTempDirectory("judge"));
    judge.checkThatHiveAnswers();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      System.out.println(JSON.writeValueAsString(judge.answer((ObjectNode) JSON.readTree(line))));
    }
    Files.delete(judge.folder);
  }

  /** A Hive that cannot run here fails on every case, and those failures must not pass for answers. */
  private void checkThatHiveAnswers() {
    ObjectNode question = JSON.createObjectNode().put("columns", "struct<n:int>").put("input_b64", "Nwo=");
    question.putObject("props");
    ObjectNode answer = answer(question);
    if (!answer.get("rows").toString().equals("[[7]]") || !answer.path("rewritten_b64").asText().equals("Nwo=")) {
      throw new IllegalStateException("Hive gives no answer for the row 7: " + answer);
    }
  }

  private ObjectNode answer(ObjectNode question) {
    question.remove(List.of("error", "rewritten_b64", "rewrite_error"));
    ArrayNode rows = question.putArray("rows");
    var job = new JobConf(defaults);
    var table = new Properties();
    question.get("props").fields().forEachRemaining(property -> {
      job.set(property.getKey(), property.getValue().asText());
      table.setProperty(property.getKey(), property.getValue().asText());
    });
    try {
      var type = (StructTypeInfo) TypeInfoUtils.getTypeInfoFromTypeString(question.get("columns").asText());
      table.setProperty("columns", String.join(",", type.getAllStructFieldNames()));
      table.setProperty("columns.types",
          type.getAllStructFieldTypeInfos().stream().map(TypeInfo::getTypeName).collect(Collectors.joining(":")));
      AbstractSerDe reader = serde(question, job, table);
      AbstractSerDe writer = serde(question, job, table);
      var canonical = new Canonical();
      var written = new ArrayList<Text>();
      for (Text record : records(question, job, table)) {
        Object row = reader.deserialize(record);
        rows.add(canonical.of(row, reader.getObjectInspector()));
        try {
          written.add(new Text((Text) writer.serialize(row, reader.getObjectInspector())));
        } catch (Exception error) {
          question.put("rewrite_error", error.toString());
        }
      }
      if (!question.has("rewrite_error")) {
        question.put("rewritten_b64", Base64.getEncoder().encodeToString(file(written, job, table)));
      }
    } catch (Exception error) {
      question.put("error", error.toString()).put("rewrite_error", error.toString());
    }
    return question;
  }

  private static AbstractSerDe serde(JsonNode question, JobConf job, Properties table) throws Exception {
    String name = question.path("serde").asText(LazySimpleSerDe.class.getName());
    var serde = (AbstractSerDe) Class.forName(name).getConstructor().newInstance();
    serde.initialize(job, table, null);
    return serde;
  }

  /** The records of the case's file, less header and footer. */
  private List<Text> records(JsonNode question, JobConf job, Properties table) throws Exception {
    byte[] bytes = Base64.getDecoder().decode(question.get("input_b64").asText());
    var file = Files.write(folder.resolve("input" + question.path("extension").asText()), bytes);
    var format = new TextInputFormat();
    format.configure(job);
    var split = new FileSplit(new Path(file.toUri()), 0, bytes.length, new String[0]);
    var records = new ArrayList<Text>();
    try (var reader = format.getRecordReader(split, job, Reporter.NULL)) {
      for (var record = new Text(); reader.next(new LongWritable(), record); record = new Text()) {
        records.add(record);
      }
    } finally {
      Files.delete(file);
    }
    int first = Math.min(Integer.parseInt(table.getProperty("skip.header.line.count", "0")), records.size());
    int footer = Integer.parseInt(table.getProperty("skip.footer.line.count", "0"));
    return records.subList(first, Math.max(first, records.size() - footer));
  }

  /** The file that Hive's text output format makes of these records. */
  private byte[] file(List<Text> records, JobConf job, Properties table) throws Exception {
    var file = folder.resolve("output");
    var writer = new HiveIgnoreKeyTextOutputFormat<LongWritable, Text>()
        .getHiveRecordWriter(job, new Path(file.toUri()), Text.class, false, table, Reporter.NULL);
    for (Text record : records) {
      writer.write(record);
    }
    writer.close(false);
    byte[] bytes = Files.readAllBytes(file);
    Files.delete(file);
    return bytes;
  }
}
